resources:
  - commands.bus.volcano.sh.yaml
  - gangs.muster.dev.yaml
  - jobs.batch.volcano.sh.yaml
  - loadtests.e2etest.grpc.io.yaml
  - podgroups.scheduling.volcano.sh.yaml
  - podguards.muster.dev.yaml
  - queues.scheduling.volcano.sh.yaml
