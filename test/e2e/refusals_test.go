package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	typed "github.com/mcdns/mcdns/pkg/generated/clientset/versioned/typed/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

func TestBadInputNamesTheFieldAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for _, c := range []struct{ kind, name, body, field string }{
		{"Domain", "bad", `"domain":"a..example"`, "domain"},
		{"Domain", "bad", `"domain":"https://example.com"`, "domain"},
		{"ServiceDNSRecord", "bad", `"spec":{}`, "spec.domainRef"},
		{"ServiceDNSRecord", "bad", `"spec":{"domainRef":"fed","recordTTL":-1}`, "spec.recordTTL"},
		{"ServiceDNSRecord", "bad", `"spec":{"domainRef":"fed","recordTTL":2147483648}`, "spec.recordTTL"},
		{"ServiceDNSRecord", "bad", `"spec":{"domainRef":"fed","dnsPrefix":"` + strings.Repeat("a", 64) + `"}`, "spec.dnsPrefix"},
		{"IngressDNSRecord", "bad", `"spec":{"hosts":["a.example\n"]}`, "spec.hosts[0]"},
		{"IngressDNSRecord", "bad", `"spec":{"hosts":` + toJSON(t, slices.Repeat([]string{"a.example"}, 1001)) + `}`, "spec.hosts"},
		{"DNSEndpoint", "bad", `"spec":{"endpoints":[{"dnsName":"a.example","recordType":"A","targets":["b.example"]}]}`, "spec.endpoints[0].targets[0]"},
		{"DNSEndpoint", "service-bad", `"spec":{}`, "metadata.name"},
	} {
		err := s.api.RESTClient().Post().Namespace(s.namespace).Resource(strings.ToLower(c.kind) + "s").Body(fmt.Appendf(nil,
			`{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},%s}`, v1alpha1.SchemeGroupVersion, c.kind, c.name, c.body)).Do(s.ctx).Error()
		var status *apierrors.StatusError
		require.ErrorAs(t, err, &status, c.body)
		require.EqualValues(t, http.StatusUnprocessableEntity, status.ErrStatus.Code, err)
		assert.Equal(t, c.field, status.ErrStatus.Details.Causes[0].Field)
	}

	huge := v1alpha1.Endpoint{DNSName: "a.example", RecordType: "TXT"}
	for i := range 1000 {
		huge.Targets = append(huge.Targets, fmt.Sprintf("%2000d", i))
	}
	_, err := s.storeEndpoint("huge", huge)
	assert.True(t, apierrors.IsRequestEntityTooLargeError(err), err)
	_, err = s.endpoints().Create(s.ctx, &v1alpha1.DNSEndpoint{ObjectMeta: s.meta("huge"), Spec: v1alpha1.DNSEndpointSpec{Endpoints: []v1alpha1.Endpoint{huge}}},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	assert.True(t, apierrors.IsRequestEntityTooLargeError(err), err)
	assert.Empty(t, s.kubectl("get", "domains,servicednsrecords,ingressdnsrecords,dnsendpoints", "-o", "name"))
}

func TestTheHostDecidesWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.kubectl("create", "role", "reader", "--verb=list", "--resource=dnsendpoints.multiclusterdns.kubefed.io")
	s.kubectl("create", "rolebinding", "reader", "--role=reader", "--user="+fleet.Tenant)

	for _, endpoint := range []fleet.Endpoint{rig.Host.Endpoint, aggregated.Endpoint} {
		list := func(token, namespace string) error {
			config := endpoint.Config(fleet.Admin)
			config.BearerToken = token
			_, err := typed.NewForConfigOrDie(config).DNSEndpoints(namespace).List(s.ctx, metav1.ListOptions{})
			return err
		}
		tenant := endpoint.Config(fleet.Tenant).BearerToken
		s.eventually(func(t *assert.CollectT) { assert.NoError(t, list(tenant, s.namespace)) })
		assert.True(t, apierrors.IsForbidden(list(tenant, "")))
		assert.True(t, apierrors.IsForbidden(list(endpoint.Config(fleet.Nobody).BearerToken, s.namespace)))
		assert.True(t, apierrors.IsUnauthorized(list("wrong", s.namespace)))
	}
}

const admissionPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules:
      - {apiGroups: [multiclusterdns.kubefed.io], apiVersions: ["*"], operations: [CREATE], resources: [servicednsrecords]}
  validations:
    - {expression: "object.spec.recordTTL <= 60", message: the TTL is too long for us}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

func TestAdmissionPolicyAndNamespaceLifecycle(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	create := func(namespace string, ttl v1alpha1.TTL) error {
		_, err := s.api.ServiceDNSRecords(namespace).Create(s.ctx, &v1alpha1.ServiceDNSRecord{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"}, Spec: spec{DomainRef: "fed", RecordTTL: ttl},
		}, metav1.CreateOptions{})
		return err
	}
	assert.True(t, apierrors.IsNotFound(create("no-such-namespace", 1)))

	s.must(s.apply(fmt.Sprintf(admissionPolicy, s.namespace)))
	s.eventually(func(t *assert.CollectT) {
		assert.ErrorContains(t, create(s.namespace, 61), "the TTL is too long for us")
	})
	s.must(create(s.namespace, 60))
}
