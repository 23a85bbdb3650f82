# Lists what promoting the shop would take. Remove `preview` to do it.
apiVersion: karmada-install.io/v1alpha1
kind: KarmadaPromotion
metadata:
  name: shop
  namespace: karmada
spec:
  installRef:
    name: demo
  cluster: edge1
  preview: true
  resources:
    - apiVersion: apps/v1
      kind: Deployment
      namespace: shop
      selector:
        matchLabels:
          app: shop
    - apiVersion: v1
      kind: Service
      namespace: shop
      name: web
