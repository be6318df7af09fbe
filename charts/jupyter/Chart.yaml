apiVersion: v2
name: jupyter
description: One JupyterLab server that meets the restricted Pod Security standard
version: 0.1.0
