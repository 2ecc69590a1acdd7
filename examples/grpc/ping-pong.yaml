# One client and one server of grpc-go's benchmark, each a pod on a node of its own. run.sh builds the programs.
apiVersion: e2etest.grpc.io/v1
kind: LoadTest
metadata:
  name: ping-pong
spec:
  driver:
    language: go
    run: [{name: main, command: [muster-driver]}]
  servers:
    - language: go
      run: [{name: main, command: [worker, "--driver_port=$(DRIVER_PORT)"]}]
  clients:
    - language: go
      run: [{name: main, command: [worker, "--driver_port=$(DRIVER_PORT)"]}]
  scenariosJSON: |
    {"scenarios": {
      "name": "go_unary_ping_pong",
      "num_servers": 1,
      "num_clients": 1,
      "server_config": {"server_type": "SYNC_SERVER"},
      "client_config": {
        "client_type": "SYNC_CLIENT",
        "rpc_type": "UNARY",
        "client_channels": 1,
        "outstanding_rpcs_per_channel": 1,
        "load_params": {"closed_loop": {}},
        "payload_config": {"simple_params": {"req_size": 64, "resp_size": 64}},
        "histogram_params": {"resolution": 0.01, "max_possible": 60000000000}
      },
      "warmup_seconds": 1,
      "benchmark_seconds": 2
    }}
  timeoutSeconds: 120
  ttlSeconds: 600
