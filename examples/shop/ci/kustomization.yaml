# The shop, and a Job that tests it. This leaves the Job's report in results/shop/reports/report.txt:
#
#   muster run -k examples/shop/ci --output-dir results
namespace: shop
resources:
  - namespace.yaml
  - ../base
  - reports.yaml
  - job.yaml
configMapGenerator:
  - name: checks
    files: [check.py]
