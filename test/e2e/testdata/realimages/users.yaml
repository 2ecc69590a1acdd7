apiVersion: batch/v1
kind: Job
metadata: {name: users}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext: {fsGroup: 2000}
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      containers:
        # apt fetches as the user _apt, here from a repository that the container makes.
        - name: apt
          image: mpi:1
          command: [sh, -ec]
          args:
            - |
              mkdir -p /repository/greeting/DEBIAN && cd /repository
              printf 'Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' > greeting/DEBIAN/control
              echo installed by apt > greeting/greeting
              dpkg-deb --build greeting
              { cat greeting/DEBIAN/control; echo Filename: ./greeting.deb; stat -c 'Size: %s' greeting.deb; echo SHA256: `sha256sum < greeting.deb | cut -c-64`; } > Packages
              rm -f /etc/apt/sources.list.d/*
              echo 'deb [trusted=yes] copy:/repository ./' > /etc/apt/sources.list
              apt-get update -qq && apt-get install -qq greeting
              cat /greeting
        - name: image
          image: nobody:1
          volumeMounts: [{name: data, mountPath: /data}]
          command: [sh, -ec, 'mkdir -m 700 /data/a; touch /data/a/file; echo `id -un` `stat -c %u:%g /data/a`']
        - name: host
          image: none
          securityContext: {runAsUser: 1234}
          volumeMounts: [{name: data, mountPath: /data}]
          command: [sh, -ec, 'touch /data/b; echo `id -u` `stat -c %u:%g /data/b`']
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
