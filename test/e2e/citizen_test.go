package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/spec3"
	openapi "k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

func TestWithTheControllerManager(t *testing.T) {
	t.Parallel()
	controllers, err := rig.Host.StartControllerManager()
	fleet.Require(t, err)
	t.Cleanup(controllers.Kill)

	t.Run("namespace deletion", func(t *testing.T) {
		s := newScene(t)
		s.createRecord("web", spec{})
		s.createDomain(s.namespace, "d", "example.org")
		_, err := s.storeEndpoint("mine")
		s.must(err)
		s.kubectl("delete", "namespace", s.namespace, "--timeout=2m")
		assert.Empty(t, s.kubectl("get", "domains,servicednsrecords,dnsendpoints", "-o", "name"))
	})

	for _, policy := range []string{"background", "foreground", "orphan"} {
		t.Run(policy+" deletion", func(t *testing.T) {
			s := newScene(t)
			record := s.createRecord("web", spec{})
			dependent := &v1alpha1.DNSEndpoint{ObjectMeta: s.meta("dependent")}
			dependent.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(record, v1alpha1.SchemeGroupVersion.WithKind("ServiceDNSRecord"))}
			_, err := s.endpoints().Create(s.ctx, dependent, metav1.CreateOptions{})
			s.must(err)
			s.awaitGarbageCollector()

			s.kubectl("delete", "servicednsrecord", "web", "--cascade="+policy, "--timeout=2m")
			s.eventually(func(t *assert.CollectT) {
				left, err := s.endpoints().List(s.ctx, metav1.ListOptions{})
				require.NoError(t, err)
				if policy != "orphan" {
					assert.Empty(t, left.Items)
				} else if assert.Len(t, left.Items, 1) {
					assert.Empty(t, left.Items[0].OwnerReferences)
				}
			})
		})
	}

	t.Run("quota", func(t *testing.T) {
		s := newScene(t)
		const counter = "count/servicednsrecords.multiclusterdns.kubefed.io"
		awaitUsed := func(want int64) {
			s.eventually(func(t *assert.CollectT) {
				quota, err := rig.Host.Client.CoreV1().ResourceQuotas(s.namespace).Get(s.ctx, "records", metav1.GetOptions{})
				require.NoError(t, err)
				used, counted := quota.Status.Used[corev1.ResourceName(counter)]
				assert.True(t, counted && used.Value() == want, quota.Status)
			})
		}
		s.createRecord("first", spec{})
		s.kubectl("create", "quota", "records", "--hard="+counter+"=2")
		awaitUsed(1)
		s.eventually(func(t *assert.CollectT) {
			_, err := s.records().Create(s.ctx, &v1alpha1.ServiceDNSRecord{ObjectMeta: metav1.ObjectMeta{GenerateName: "r"}, Spec: spec{DomainRef: "fed"}}, metav1.CreateOptions{})
			assert.ErrorContains(t, err, "exceeded quota")
		})
		s.must(s.records().DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
		awaitUsed(0)
	})
}

// awaitGarbageCollector waits until it has seen the DNSEndpoints made so far.
func (s *scene) awaitGarbageCollector() {
	orphan := &v1alpha1.DNSEndpoint{ObjectMeta: s.meta("orphan")}
	orphan.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "absent", UID: "absent"}}
	_, err := s.endpoints().Create(s.ctx, orphan, metav1.CreateOptions{})
	s.must(err)
	s.eventually(func(t *assert.CollectT) {
		_, err := s.endpoints().Get(s.ctx, "orphan", metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err))
	})
}

func TestTheHostsOpenAPIStaysValid(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const record = "io.kubefed.multiclusterdns.v1alpha1.ServiceDNSRecord"
	fetch := func(t *assert.CollectT, path, prefix string) (body []byte, references []string) {
		body, err := rawClient(s.config).Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(s.ctx)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(fmt.Sprintf(`"\$ref":"#/%s/([^"]+)"`, prefix)).FindAllSubmatch(body, -1) {
			references = append(references, string(match[1]))
		}
		return body, append(references, record)
	}
	s.eventually(func(t *assert.CollectT) {
		var document openapi.Swagger
		body, references := fetch(t, "/openapi/v2", "definitions")
		require.NoError(t, json.Unmarshal(body, &document))
		for _, name := range references {
			_, defined := document.Definitions[name]
			require.True(t, defined, name)
		}
	})
	s.eventually(func(t *assert.CollectT) {
		var document spec3.OpenAPI
		body, references := fetch(t, "/openapi/v3/apis/"+v1alpha1.SchemeGroupVersion.String(), "components/schemas")
		require.NoError(t, json.Unmarshal(body, &document))
		for _, name := range references {
			require.NotNil(t, document.Components.Schemas[name], name)
		}
	})
	require.ErrorContains(t, s.apply("apiVersion: multiclusterdns.kubefed.io/v1alpha1\nkind: Domain\nmetadata: {name: d}\nspec: {}"), `unknown field "spec"`)
}
