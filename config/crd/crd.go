// Package crd holds the generated definition of AgentWorkload, for programs that validate offline.
package crd

import _ "embed"

// AgentWorkload is the CustomResourceDefinition, as YAML.
//
//go:embed bases/agentdrain.dev_agentworkloads.yaml
var AgentWorkload []byte
