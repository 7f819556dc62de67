# Set the image and the host's name, and then:
#   kubectl create secret generic gheart-token --from-literal=token="$(openssl rand -hex 16)"
#   kubectl create secret tls gheart-tls --cert=CERTIFICATE --key=KEY
#   kubectl apply -f gheart.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gheart
spec:
  # Session state is local to one process and its volume.
  replicas: 1
  serviceName: gheart
  selector:
    matchLabels: { app: gheart }
  template:
    metadata:
      labels: { app: gheart }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gheart
          image: gheart:gpu
          args:
            - serve
            - --listen=0.0.0.0
            - --port=8740
            - --grpc-port=8840
            - --public-url=https://heart.example/
            - --token-file=/run/secrets/gheart/token
            - --json-log
          ports:
            - { name: http, containerPort: 8740 }
            - { name: grpc, containerPort: 8840 }
          resources:
            requests: { cpu: "4", memory: 16Gi, nvidia.com/gpu: 1 }
            limits: { memory: 16Gi, nvidia.com/gpu: 1 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            grpc: { port: 8840 }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: token, mountPath: /run/secrets/gheart, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: token
          secret: { secretName: gheart-token }
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 100Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: gheart
spec:
  selector: { app: gheart }
  ports:
    - { name: http, port: 8740, targetPort: http }
    - { name: grpc, port: 8840, targetPort: grpc, appProtocol: kubernetes.io/h2c }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gheart
spec:
  tls:
    - { hosts: [heart.example], secretName: gheart-tls }
  rules:
    - host: heart.example
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: gheart, port: { name: http } }
          # This needs a controller that honours the Service's appProtocol.
          - path: /gheart.v1.Heart
            pathType: Prefix
            backend:
              service: { name: gheart, port: { name: grpc } }
