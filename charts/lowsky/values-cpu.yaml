# For a cluster without GPUs: helm install ... --values charts/lowsky/values-cpu.yaml
detector:
  gpu: false
  replicasPerWorker: 2
  workers:
    resources: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 4Gi}}
    tolerations: []
