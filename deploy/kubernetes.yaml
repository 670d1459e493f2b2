# Replicas of pvpp-serve behind nginx. Before applying it:
#   - build Dockerfile.desktop as the image `pvpp`, and put your bundle on the claim `pvpp-bundle`;
#   - kubectl create secret generic pvpp --from-file=cert.pem --from-file=key.pem --from-file=token
#     The certificate must name `pvpp-replicas`, as well as the name that clients use.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pvpp
spec:
  replicas: 2
  # A new replica needs the GPU of the one that it replaces, so that one goes first.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: pvpp}
  template:
    metadata:
      labels: {app: pvpp}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      containers:
        - name: pvpp
          image: pvpp
          imagePullPolicy: IfNotPresent
          command: [pvpp-serve, /bundle]
          args:
            # Named, so that a pod whose GPU can't be used fails, and doesn't serve from its CPU.
            - --backend=tensorrt
            - --listen=0.0.0.0:50051
            - --tls-cert=/etc/pvpp/cert.pem
            - --tls-key=/etc/pvpp/key.pem
            - --token-file=/etc/pvpp/token
            - --health=0.0.0.0:50052
            - --metrics=0.0.0.0:9464
            - --log-format=json
          resources:
            limits: {nvidia.com/gpu: 1}
          # Liveness is SERVING from the start, so a long engine build isn't cut short.
          livenessProbe:
            grpc: {port: 50052, service: liveness}
            initialDelaySeconds: 15
          readinessProbe:
            grpc: {port: 50052, service: pvpp.v1.PressureService}
            periodSeconds: 2
          volumeMounts:
            - {name: secrets, mountPath: /etc/pvpp, readOnly: true}
            - {name: bundle, mountPath: /bundle, readOnly: true}
            - {name: engines, mountPath: /cache}
      volumes:
        - {name: secrets, secret: {secretName: pvpp}}
        - {name: bundle, persistentVolumeClaim: {claimName: pvpp-bundle, readOnly: true}}
        - {name: engines, emptyDir: {}}
---
# Headless, so that its name gives the address of each replica that is ready.
apiVersion: v1
kind: Service
metadata:
  name: pvpp-replicas
spec:
  clusterIP: None
  selector: {app: pvpp}
  ports: [{port: 50051}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pvpp-proxy
data:
  # The image fills in the variables. `resolve` needs nginx 1.27.3 or newer.
  default.conf.template: |
    upstream pvpp {
        zone pvpp 64k;
        least_conn;
        resolver ${NGINX_LOCAL_RESOLVERS} valid=2s;
        server pvpp-replicas.${NAMESPACE}.svc.cluster.local:50051 resolve fail_timeout=2s;
    }
    server {
        listen 50051 ssl so_keepalive=10s:5s:3;
        http2 on;
        ssl_certificate /etc/pvpp/cert.pem;
        ssl_certificate_key /etc/pvpp/key.pem;
        location / {
            grpc_pass grpcs://pvpp;
            grpc_ssl_verify on;
            grpc_ssl_name pvpp-replicas;
            grpc_ssl_trusted_certificate /etc/pvpp/cert.pem;
            grpc_connect_timeout 1s;
            grpc_socket_keepalive on;
            client_max_body_size 0;
            client_body_buffer_size 1m;
            client_body_timeout 1d;
            grpc_read_timeout 1d;
            grpc_send_timeout 1d;
        }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pvpp-proxy
spec:
  replicas: 2
  selector:
    matchLabels: {app: pvpp-proxy}
  template:
    metadata:
      labels: {app: pvpp-proxy}
    spec:
      containers:
        - name: nginx
          image: nginx:1.28
          env:
            - {name: NGINX_ENTRYPOINT_LOCAL_RESOLVERS, value: "1"}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          readinessProbe:
            tcpSocket: {port: 50051}
          volumeMounts:
            - {name: secrets, mountPath: /etc/pvpp, readOnly: true}
            - {name: config, mountPath: /etc/nginx/templates}
      volumes:
        - {name: secrets, secret: {secretName: pvpp}}
        - {name: config, configMap: {name: pvpp-proxy}}
---
apiVersion: v1
kind: Service
metadata:
  name: pvpp
spec:
  selector: {app: pvpp-proxy}
  ports: [{port: 50051}]
