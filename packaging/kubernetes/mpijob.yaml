# Runs the acceptance on Kubernetes, through Kubeflow's MPI Operator.
# Edit the lines that are marked "Yours"; docs/containers.md explains them.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: fabricmark
spec:
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    # A failed verdict is a result, so the job is not run again.
    backoffLimit: 0
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: launcher
              image: &image fabricmark # Yours: the image, with its registry.
              workingDir: /results
              command: [sh, -c]
              args:
                - |
                  # fabricmark counts each worker's NICs itself, so the operator's slots must not limit it.
                  unset OMPI_MCA_orte_default_hostfile OMPI_MCA_orte_set_default_slots
                  # Each worker makes its host key when it starts.
                  export OMPI_MCA_plm_rsh_args="$OMPI_MCA_plm_rsh_args -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=/tmp/known_hosts"
                  exec fabricmark run acceptance --host-file /etc/mpi/hostfile \
                    --output "/results/acceptance-$(date -u +%Y%m%d-%H%M%S).h5"
              volumeMounts: &mounts
                - { name: results, mountPath: /results }
          volumes: &volumes
            - name: results
              persistentVolumeClaim:
                claimName: fabricmark-results # Yours: a ReadWriteMany claim.
    Worker:
      replicas: 4 # Yours: the number of nodes.
      template:
        metadata:
          labels:
            app: fabricmark-worker
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      app: fabricmark-worker
          containers:
            - name: worker
              image: *image
              env:
                - name: NODE_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: spec.nodeName
              command: [sh, -c]
              args:
                - |
                  ssh-keygen -A
                  # Findings must name the node, and not the pod. The operator's keys are in a
                  # folder that everybody may write, which sshd would refuse.
                  exec /usr/sbin/sshd -De -o StrictModes=no -o "SetEnv=FABRICMARK_HOST_NAME=$NODE_NAME"
              readinessProbe:
                tcpSocket:
                  port: 22
              securityContext:
                capabilities:
                  add: [IPC_LOCK, SYS_CHROOT]
              resources:
                limits:
                  rdma/hca_shared_devices: 1 # Yours: the resource of your RDMA device plugin.
                  # nvidia.com/gpu: 8
              volumeMounts: *mounts
          volumes: *volumes
