-- Argo CD's health check for an AgentWorkload. See docs/gitops.md.
local health = { Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded" }

if obj.status ~= nil and obj.status.observedGeneration == obj.metadata.generation then
  for _, condition in ipairs(obj.status.conditions or {}) do
    if condition.status == "True" and health[condition.type] ~= nil then
      if condition.reason == "Paused" then
        return { status = "Suspended", message = condition.message }
      end
      return { status = health[condition.type], message = condition.message }
    end
  end
end
return { status = "Progressing", message = "Waiting for the agentdrain controller to see this spec." }
