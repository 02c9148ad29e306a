# The service: one pod, with its SQLite file on a volume. docs/farm.md says how to make its Secret.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: spvtrip
spec:
  # SQLite's write-ahead log needs a block device, not a network file system.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spvtrip
spec:
  replicas: 1
  # A second service on the same file is refused, so the old pod ends before the new one starts.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: spvtrip
      app.kubernetes.io/component: service
  template:
    metadata:
      labels:
        app.kubernetes.io/name: spvtrip
        app.kubernetes.io/component: service
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set variables that begin with SPVTRIP_, after the Service's name.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The service does not listen beyond loopback until it has a token. A changed secret replaces the old one.
        - name: tokens
          image: spvtrip
          command:
            - sh
            - -ec
            - |
              spvtrip token create admin --role person --from /tokens/person --db /data/spvtrip.db
              spvtrip token create nightly --role worker --from /tokens/worker --db /data/spvtrip.db
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tokens
              mountPath: /tokens
      containers:
        - name: service
          image: spvtrip
          args: [serve, --db, /data/spvtrip.db, --listen, "0.0.0.0:7878"]
          ports:
            - name: http
              containerPort: 7878
          readinessProbe:
            httpGet:
              path: /health
              port: http
          livenessProbe:
            httpGet:
              path: /health
              port: http
            initialDelaySeconds: 30
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
          securityContext: *restricted
          volumeMounts:
            - name: data
              mountPath: /data
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: spvtrip
        - name: scratch
          emptyDir: {}
        - name: tokens
          secret:
            secretName: spvtrip-tokens
---
apiVersion: v1
kind: Service
metadata:
  name: spvtrip
spec:
  selector:
    app.kubernetes.io/name: spvtrip
    app.kubernetes.io/component: service
  ports:
    - name: http
      port: 7878
      targetPort: http
