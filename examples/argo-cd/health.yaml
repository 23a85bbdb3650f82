# Argo CD does not read kstatus, so it needs this check:
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file health.yaml
data:
  resource.customizations.health.karmada-install.io_KarmadaInstall: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    local holds, message = {}, ""
    for _, condition in ipairs(status.conditions or {}) do
      holds[condition.type] = condition.status == "True"
      if condition.type == "Ready" then
        message = condition.message
      end
    end
    if holds.Stalled then
      return { status = "Degraded", message = message }
    elseif holds.Ready then
      return { status = "Healthy", message = message }
    elseif holds.Suspended then
      return { status = "Suspended", message = message }
    end
    return { status = "Progressing", message = message }
