resources: [../base]
components: [../../../../../config/components/agentworkload, ../changes]
replicas: [{name: agent, count: 5}]
