# A master and three workers find each other through Volcano's pytorch plugin, and compute pi over TCP.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pi
spec:
  plugins:
    pytorch: [--port=29500]
  tasks:
    - name: master
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: master
              image: python:3
              command: [python3, -c]
              args:
                - |
                  import os, socket
                  server = socket.create_server(("", int(os.environ["MASTER_PORT"])))
                  workers = int(os.environ["WORLD_SIZE"]) - 1
                  total = sum(float(server.accept()[0].makefile().read()) for _ in range(workers))
                  print(f"{workers} workers found pi = {total:.5f}")
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: python:3
              command: [python3, -c]
              args:
                - |
                  import os, socket, time
                  rank, workers = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]) - 1
                  share = sum(4 * (-1) ** k / (2 * k + 1) for k in range(rank - 1, 900_000, workers))
                  while True:
                      try:
                          master = socket.create_connection((os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])))
                          break
                      except OSError:  # The master may start later.
                          time.sleep(0.2)
                  master.sendall(repr(share).encode())
                  print(f"sent {share:.5f} to {os.environ['MASTER_ADDR']}")
