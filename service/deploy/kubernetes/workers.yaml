# Sixteen workers each night, as an Indexed Job whose index is the shard.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: spvtrip-spool
spec:
  # What the service has not taken outlasts its pod here, and the shard's next pod delivers it.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: spvtrip-nightly
spec:
  schedule: "0 22 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 16
      parallelism: 16
      backoffLimitPerIndex: 2
      activeDeadlineSeconds: 30600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: spvtrip
            app.kubernetes.io/component: worker
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          # Time for the last upload after SIGTERM.
          terminationGracePeriodSeconds: 60
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: worker
              image: spvtrip
              args:
                - worker
                - --server=http://spvtrip:7878
                - --run=$(JOB)
                - --shard=$(SHARD)
                - --jobs=4
                - --time=8h
                - --spool=/spool
              env:
                - name: JOB
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.labels['batch.kubernetes.io/job-name']
                - name: SHARD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
                - name: SPVTRIP_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: spvtrip-tokens
                      key: worker
              resources:
                requests:
                  cpu: "4"
                  memory: 4Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: scratch
                  mountPath: /tmp
                - name: spool
                  mountPath: /spool
                  subPathExpr: $(SHARD)
          volumes:
            - name: scratch
              emptyDir: {}
            - name: spool
              persistentVolumeClaim:
                claimName: spvtrip-spool
