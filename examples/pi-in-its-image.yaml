# muster run --images examples/pi-in-its-image.yaml
#
# The job needs its image: the Perl 5.36 of Debian 12, for one, fails in this very function.
apiVersion: batch/v1
kind: Job
metadata:
  name: pi
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: pi
          image: perl:5.34.0
          command: [perl, -Mbignum=bpi, -wle, print bpi(2000)]
