resources: [objects.yaml]
configMapGenerator:
- {name: settings, literals: [MODEL=large]}
secretGenerator:
- {name: keys, literals: [key=example]}
