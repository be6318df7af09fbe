package acceptance_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/internal/kpssh/pool"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/testkit/sshtest"
)

func (w *world) killDuringJoin(t *testing.T) {
	f := w.newFleet(t, "crash")
	h, spare := f.newHost("a").add(), f.newHost("b").add()
	h.Write(t, "hold", "")
	claim := f.claim("claim")
	h.ran("install join")
	tokens := h.tokens()
	if len(tokens) != 1 {
		t.Fatalf("a join has %d tokens", len(tokens))
	}
	expires, err := time.Parse(time.RFC3339, string(tokens[0].Data["expiration"]))
	if life := expires.Sub(tokens[0].CreationTimestamp.Time); err != nil || life.Round(5*time.Minute) != time.Hour {
		t.Errorf("the token lasts %s (%v)", life, err)
	}

	w.restart()
	h.ran("install join join")
	h.Remove(t, "hold")
	h.await(v1beta1.HostInUse, pool.ReasonRegistered)
	if h.Status.ClaimRef.UID != claim.UID {
		t.Errorf("the host went to %v", h.Status.ClaimRef)
	}
	h.wantNoToken()
	spare.ran("")
}

func (w *world) failedJoin(t *testing.T) {
	f := w.newFleet(t, "failed")
	h := f.newHost("a").add()
	h.Write(t, "fail", "")
	f.untilGone(f.claim("first"))
	h.ran("install join leave")
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	h.wantNoToken()
	wantIn(t, h.Status.LastFailure.Message, "join ended with status 3: no route with *** and ***")
	f.awaitEvent(h.Name, pool.ReasonJoinFailed)

	h.Remove(t, "fail")
	f.joined(h, "second")
	if h.Status.LastFailure != nil {
		t.Error("a join that succeeded left the failure on record")
	}
}

func (w *world) abandonedJoin(t *testing.T) {
	f := w.newFleet(t, "abandoned")
	h := f.newHost("a").add()
	h.Write(t, "hold", "")
	claim := f.claim("claim")
	h.ran("install join")
	f.until(claim, "a provider ID", func() bool { return claim.Status.ProviderID != "" })
	f.delete(claim)
	// With its finalizer forced off, Karpenter cannot see the release through.
	f.patch(claim, `{"metadata":{"finalizers":null}}`)
	h.Remove(t, "hold")
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	h.ran("install join leave")
	h.wantNoToken()
	f.untilGone(nodeNamed(claim.Name))
}

func (w *world) deletedProfile(t *testing.T) {
	f := w.newFleet(t, "orphan")
	h := f.newHost("a").add()
	claim := f.joined(h, "claim")
	f.delete(f.profile())
	f.untilClass(pool.ReasonProfileNotFound)
	f.delete(f.class(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "orphan-join"}}, claim)
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	h.ran("install join leave")
	h.wantNoToken()
	wantIn(t, h.Read(t, "leave-env"), "KPSSH_NODE_NAME=orphan-claim\n", "KPSSH_VAR_standIn=", "KPSSH_BOOTSTRAP_TOKEN=\n")
}

func (w *world) mendedLeave(t *testing.T) {
	f := w.newFleet(t, "mended")
	f.patch(f.profile(), `{"spec":{"version":"2","scripts":{"leave":"true"}}}`)
	h := f.newHost("a").add()
	f.delete(f.joined(h, "claim"))
	h.await(v1beta1.HostUnhealthy, pool.ReasonLeaveFailed)
	wantIn(t, condition.Of(h).Message, "a kubelet still runs")

	f.patch(f.profile(), `{"spec":{"scripts":{"leave":%q}}}`, scripts.Leave)
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	h.ran("install join leave")
}

func (w *world) silentHost(t *testing.T) {
	f := w.newFleet(t, "silent")
	h := f.newHost("a").add()
	claim := f.joined(h, "claim")
	h.SetDown(true)
	h.await(v1beta1.HostInUse, pool.ReasonUnreachable)

	f.delete(claim)
	f.untilGone(claim)
	// Once the NodeClaim has gone, the host must be parked already.
	h.until("as it is", func() bool { return true })
	if h.Status.State != v1beta1.HostUnhealthy || h.Status.ClaimRef != nil {
		t.Fatalf("the host is %s, held by %v", h.Status.State, h.Status.ClaimRef)
	}
	h.wantNoToken()
	h.ran("install join")

	h.SetDown(false)
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	h.ran("install join leave")
}

func (w *world) leftoverKubelet(t *testing.T) {
	f := w.newFleet(t, "leftover")
	h := f.newHost("a").add()
	f.untilClass(pool.ReasonReady)

	// A machine that has restarted, and whose kubelet has registered again.
	h.Write(t, sshtest.Kubelet, "")
	node := nodeNamed("leftover")
	node.Spec.ProviderID = pool.ProviderID(h.SSHHost)
	f.create(node)
	f.untilGone(node)
	if log := h.Read(t, "log"); log != "leave\n" {
		t.Errorf("when the Node had gone, the log was %q", log)
	}
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)

	// Someone else's, which a claim may meet before any probe does.
	h.Write(t, sshtest.Kubelet, "--provider-id=kpssh://another/host")
	f.untilGone(f.claim("claim"))
	h.await(v1beta1.HostUnhealthy, pool.ReasonUnknownKubelet)
	h.ran("leave")
	h.wantNoToken()

	// Ours by its command line, with no Node.
	h.Write(t, sshtest.Kubelet, "--provider-id="+pool.ProviderID(h.SSHHost))
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	h.ran("leave leave")
}

func (w *world) deletedHost(t *testing.T) {
	f := w.newFleet(t, "retired")
	h := f.newHost("a").add()
	// As after "sluice host add", the Secret goes with the host, and with this policy before it.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: h.Name}}
	f.patch(secret, `{"metadata": {"ownerReferences": [{"apiVersion": %q, "kind": "SSHHost", "name": %q, "uid": %q}]}}`, v1beta1.Group+"/v1beta1", h.Name, h.UID)
	claim := f.joined(h, "claim")
	wantIn(t, h.Read(t, "env"), "KPSSH_CLUSTER_DNS=10.96.0.53\n", "KPSSH_CLUSTER_DOMAIN=cluster.local\n")
	must(t, w.client.Delete(t.Context(), h.SSHHost, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	f.untilGone(h.SSHHost)
	h.ran("install join leave")
	f.untilGone(secret)
	f.untilGone(claim)
	f.untilGone(nodeNamed(claim.Name))
}

func (w *world) duplicateHost(t *testing.T) {
	f := w.newFleet(t, "twins")
	h := f.newHost("a").add()
	twin := &host{h.Machine, &v1beta1.SSHHost{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "twins-b", Labels: h.Labels}, Spec: h.Spec}, f}
	f.create(twin.SSHHost)
	twin.await(v1beta1.HostUnhealthy, pool.ReasonDuplicateHost)
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	f.delete(h.SSHHost)
	twin.await(v1beta1.HostAvailable, pool.ReasonAvailable)
}

func (w *world) hostKeyAndMaintenance(t *testing.T) {
	f := w.newFleet(t, "rekeyed")
	h := f.newHost("a").add()
	pinned := h.Status.HostKey
	if pinned == "" || !strings.HasPrefix(sshtest.PublicKey(t, h.Path("host")), pinned) {
		t.Fatalf("the pin is %q", pinned)
	}
	replacement := sshtest.Keygen(t, h.Path("replacement"), "ed25519")
	h.SetHostKeys(t, replacement)
	h.await(v1beta1.HostUnhealthy, pool.ReasonHostKeyMismatch)
	if h.Status.HostKey != pinned {
		t.Error("the pin has moved")
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: h.Name}}
	f.patch(secret, `{"stringData":{"knownHost":%q}}`, sshtest.PublicKey(t, replacement))
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)

	f.patch(h.SSHHost, `{"metadata":{"annotations":{%q:""}}}`, v1beta1.AnnotationMaintenance)
	f.untilGone(f.claim("claim"))
	h.await(v1beta1.HostMaintenance, pool.ReasonMaintenance)
	h.ran("")
	f.delete(secret)
	f.patch(h.SSHHost, `{"metadata":{"annotations":null}}`)
	h.await(v1beta1.HostUnhealthy, pool.ReasonInvalidSecret)
}

func (w *world) verified(t *testing.T) {
	f := w.newFleet(t, "verified")
	h := f.newHost("a", sshtest.Shim(t))
	signer := sshtest.Keygen(t, h.Path("signer"), "ed25519")
	h.Spec.ExecMode, h.Spec.TrustedSigners = v1beta1.ExecVerified, []string{sshtest.PublicKey(t, signer)}
	h.Write(t, "allowed_signers", "")
	h.add()
	wantIn(t, condition.Of(f.untilClass(pool.ReasonSignatureRejected)).Message, "install of profile verified: it is not signed")
	early := f.newClaim("unsigned")
	f.create(early)
	f.untilGone(early)

	// The controller trusts the signer now, but the host does not yet.
	sign := func(script string) string { return sshtest.Sign(t, signer, "kpssh", script) }
	f.patch(f.profile(), `{"spec":{"signatures":{"install":%q,"join":%q,"leave":%q}}}`, sign(scripts.Install), sign(scripts.Join), sign(scripts.Leave))
	f.untilGone(f.claim("refused"))
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	wantIn(t, h.Status.LastFailure.Message, "kpssh-shim refused install", "is not trusted")
	h.ran("")
	h.wantNoToken()

	allowed := `release namespaces="kpssh" ` + sshtest.PublicKey(t, signer)
	h.Write(t, "allowed_signers", allowed)
	claim := f.joined(h, "signed")

	// A refused leave outlasts the deadline, which would park a broken host.
	h.Write(t, "allowed_signers", "")
	f.delete(claim)
	h.await(v1beta1.HostLeaving, pool.ReasonSignatureRejected)
	h.until("past the deadline", func() bool {
		if h.Status.State != v1beta1.HostLeaving {
			t.Fatalf("a refused signature made the host %s", h.Status.State)
		}
		return time.Since(h.Status.LeavingSince.Time) > leaveDeadline+2*time.Second
	})
	h.Write(t, "allowed_signers", allowed)
	h.await(v1beta1.HostAvailable, pool.ReasonAvailable)
	h.ran("install join leave")
}
