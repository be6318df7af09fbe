fmt:
    indent: 4
review:
    podSecurity: baseline
    kubeVersion: "1.33"
    ignore: [vendor/]
    disable: [recommended-labels]
    severity: {memory-limit: P1}
    checks:
    - id: our-registry
      severity: P0
      each: container
      expression: container.image.startsWith('registry.example/')
      field: image
      message: the image is not from our registry
      fix: Mirror it first.
