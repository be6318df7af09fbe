package acceptance_test

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/certificate/csr"
	"k8s.io/client-go/util/keyutil"
)

// standInKubelet does what a kubelet does to join, from the variables that a
// script gets: it trades the token for a certificate, and registers its Node
// with that. It runs no container.
func standInKubelet() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	authority, err := base64.StdEncoding.DecodeString(os.Getenv("KPSSH_CLUSTER_CA_B64"))
	if err != nil {
		return err
	}
	node, err := ownNode()
	if err != nil {
		return err
	}
	config := rest.Config{Host: os.Getenv("KPSSH_CLUSTER_ENDPOINT"), BearerToken: os.Getenv("KPSSH_BOOTSTRAP_TOKEN")}
	config.CAData = authority
	if config.CertData, config.KeyData, err = certify(ctx, config, node.Name); err != nil {
		return fmt.Errorf("getting a certificate: %w", err)
	}
	config.BearerToken = ""
	_, err = kubernetes.NewForConfigOrDie(&config).CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func certify(ctx context.Context, bootstrap rest.Config, node string) (certificate, key []byte, err error) {
	if key, err = keyutil.MakeEllipticPrivateKeyPEM(); err != nil {
		return nil, nil, err
	}
	private, err := keyutil.ParsePrivateKeyPEM(key)
	if err != nil {
		return nil, nil, err
	}
	request, err := cert.MakeCSR(private, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	client := kubernetes.NewForConfigOrDie(&bootstrap)
	usages := []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	for {
		name, uid, err := csr.RequestCertificateWithContext(ctx, client, request, "", certificatesv1.KubeAPIServerClientKubeletSignerName, nil, usages, private)
		if err == nil {
			certificate, err = csr.WaitForCertificate(ctx, client, name, uid)
			return certificate, key, err
		}
		// The API server learns of a new token through a watch.
		select {
		case <-ctx.Done():
			return nil, nil, err
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func ownNode() (*corev1.Node, error) {
	name := os.Getenv("KPSSH_NODE_NAME")
	own, err := labels.ConvertSelectorToLabelsMap(os.Getenv("KPSSH_NODE_LABELS"))
	if err != nil {
		return nil, err
	}
	own[corev1.LabelHostname], own[corev1.LabelArchStable] = name, runtime.GOARCH
	size := corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("4Gi"), "pods": resource.MustParse(os.Getenv("KPSSH_MAX_PODS"))}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: own},
		Spec:       corev1.NodeSpec{ProviderID: cmp.Or(os.Getenv("KPSSH_PROVIDER_ID"), "elsewhere://"+name)},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size,
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: os.Getenv("KPSSH_NODE_ADDRESS")}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	for taint := range strings.SplitSeq(os.Getenv("KPSSH_TAINTS"), ",") {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return node, nil
}
