# A JobSet whose leader and workers find each other by name. The label makes all its Jobs one gang.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: squares
  labels:
    muster.dev/queue: default
spec:
  replicatedJobs:
    - name: leader
      template:
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: python:3-slim
                  command: [python3, -uc]
                  args:
                    - |
                      import socket, time

                      def ask(host, number):
                          for _ in range(600):
                              try:
                                  with socket.create_connection((host, 7000)) as worker:
                                      worker.sendall(b"%d\n" % number)
                                      return int(worker.makefile().readline())
                              except OSError:
                                  time.sleep(0.1)
                          raise SystemExit(host + " does not answer")

                      total = sum(ask(f"squares-worker-{n}-0.squares", n + 3) for n in range(2))
                      print("2 workers found 3*3 + 4*4 =", total)
    - name: worker
      replicas: 2
      dependsOn: [{name: leader, status: Ready}]
      template:
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: python:3-slim
                  command: [python3, -uc]
                  args:
                    - |
                      import socket

                      leader = socket.gethostbyname("squares-leader-0-0.squares")
                      connection, _ = socket.create_server(("", 7000)).accept()
                      number = int(connection.makefile().readline())
                      print("squaring", number, "for the leader at", leader)
                      connection.sendall(b"%d\n" % number**2)
