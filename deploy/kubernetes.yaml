# Two replicas behind a Service. First create the token, and a claim named
# rea-targets that every replica can read, holding the programs to analyse:
#   kubectl create secret generic rea-bridge --from-literal=token=$(openssl rand -hex 32)
# Then set the image to your build, and add your Ingress's name to the allowed hosts.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rea-bridge
spec:
  replicas: 2
  selector:
    matchLabels: {app: rea-bridge}
  template:
    metadata:
      labels: {app: rea-bridge}
    spec:
      # A Service named rea-bridge would otherwise set REA_BRIDGE_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bridge
          image: rea:latest
          imagePullPolicy: IfNotPresent
          ports:
            - {name: http, containerPort: 8080}
          env:
            - name: REA_BRIDGE_TOKEN
              valueFrom:
                secretKeyRef: {name: rea-bridge, key: token}
            - {name: REA_BRIDGE_ALLOWED_HOSTS, value: "rea-bridge,localhost,127.0.0.1"}
            - {name: REA_BRIDGE_REDIS_URL, value: "redis://rea-valkey:6379"}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: targets, mountPath: /targets, readOnly: true}
            - {name: home, mountPath: /home/rea}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: targets
          persistentVolumeClaim: {claimName: rea-targets, readOnly: true}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: rea-bridge
spec:
  selector: {app: rea-bridge}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# It holds only leases, which the replicas write again, so it saves nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rea-valkey
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: rea-valkey}
  template:
    metadata:
      labels: {app: rea-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:8-alpine
          command: [valkey-server, --save, "", --protected-mode, "no"]
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: rea-valkey
spec:
  selector: {app: rea-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rea-valkey
spec:
  podSelector:
    matchLabels: {app: rea-valkey}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: rea-bridge}
