# What happens to a pod besides kwok's own stages, which make it ready, complete
# it if it belongs to a Job, and delete it. Those have no weight, so where one of
# these matches too, it wins.
#
# A pod with a broken image waits for ever. The stage keeps matching, so it
# writes no present time: playing it again must change nothing.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-broken
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  weight: 1
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
    - {key: .spec.restartPolicy, operator: In, values: [Always]}
    - key: '(.spec.containers[], .spec.initContainers[]?) | .image | select(test(":[^/@]*-broken(@|$)"))'
      operator: Exists
  next:
    statusTemplate: |
      {{ $since := .metadata.creationTimestamp }}
      phase: Pending
      startTime: {{ $since | Quote }}
      conditions:
      - {type: PodScheduled, status: "True", lastTransitionTime: {{ $since | Quote }}}
      - {type: ContainersReady, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $since | Quote }}}
      - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $since | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state:
          waiting:
            reason: ImagePullBackOff
            message: "Simulated: the tag of an image in this pod ends in -broken"
      {{ end }}
---
# A pod that is meant to finish, such as a Job's, fails on a broken image.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-fail
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  weight: 1
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
    - {key: .spec.restartPolicy, operator: NotIn, values: [Always]}
    - key: '(.spec.containers[], .spec.initContainers[]?) | .image | select(test(":[^/@]*-broken(@|$)"))'
      operator: Exists
  next:
    statusTemplate: |
      {{ $now := Now }}
      phase: Failed
      startTime: {{ $now | Quote }}
      conditions:
      - {type: PodScheduled, status: "True", lastTransitionTime: {{ $now | Quote }}}
      - {type: Ready, status: "False", reason: PodFailed, lastTransitionTime: {{ $now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state:
          terminated:
            exitCode: 1
            reason: Error
            message: "Simulated: the tag of an image in this pod ends in -broken"
            startedAt: {{ $now | Quote }}
            finishedAt: {{ $now | Quote }}
      {{ end }}
---
# The Job controller may keep its finalizer on a deleted pod until the pod has ended.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-terminate
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  weight: 1
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .metadata.finalizers, operator: Exists}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
  next:
    statusTemplate: |
      phase: Failed
