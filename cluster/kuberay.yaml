# An autoscaling GPU cluster on Kubernetes, for KubeRay 1.6 or newer. See docs/clusters.md.
# Your values are the storage class just below, the image in two places, and maxReplicas.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rra-ray
spec:
  # One that encrypts its volumes and offers ReadWriteMany.
  storageClassName: CHANGE-ME
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
---
# Many shared volumes ignore fsGroup and belong to root. This is a Job of its own so that the
# cluster still starts in a namespace that admits no root.
apiVersion: batch/v1
kind: Job
metadata:
  name: rra-ray-volume
spec:
  activeDeadlineSeconds: 1800
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      volumes:
        - name: storage
          persistentVolumeClaim: {claimName: rra-ray}
      containers:
        - name: chown
          image: CHANGE-ME/rra-ray:0.3.0
          # A server that decides the owner itself refuses this.
          command: [sh, -c, "chown 1000 /storage || true"]
          volumeMounts:
            - {name: storage, mountPath: /storage}
          resources:
            limits: {cpu: 100m, memory: 64Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [CHOWN]}
            seccompProfile: {type: RuntimeDefault}
---
# DDP's ports take no token, so only this cluster's own pods may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rra-ray
spec:
  podSelector: &ours
    matchLabels: {ray.io/cluster: rra-ray}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: *ours}]
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: rra-ray
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
    # KubeRay gives its container none, and a restricted namespace would refuse the head's pod.
    securityContext: &unprivileged
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      # No trial may crowd out the driver.
      num-cpus: "0"
      num-gpus: "0"
      dashboard-host: 127.0.0.1
      disable-usage-stats: "true"
    template:
      spec:
        <<: &every_pod
          # Autoscaler v2 needs each pod to be one Ray node for life.
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          volumes:
            - name: storage
              persistentVolumeClaim: {claimName: rra-ray}
        containers:
          - <<: &every_container
              # Built from cluster/Dockerfile.
              image: CHANGE-ME/rra-ray:0.3.0
              env:
                - {name: RRA_DATA, value: /storage/datasets/main}
                - {name: RRA_RUNS, value: /storage/runs}
              volumeMounts:
                - {name: storage, mountPath: /storage}
              securityContext: *unprivileged
            name: head
            resources:
              limits: {cpu: "4", memory: 16Gi}
            lifecycle:
              postStart:
                exec:
                  # The hook starts together with Ray, so it may have to wait.
                  command:
                    - bash
                    - -c
                    - >-
                      for attempt in 1 2 3 4 5; do sleep 10;
                      python ~/.rra-ray/source/cluster/announce.py && exit; done; exit 1
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams:
        disable-usage-stats: "true"
      template:
        spec:
          <<: *every_pod
          automountServiceAccountToken: false
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - <<: *every_container
              name: worker
              resources:
                limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
