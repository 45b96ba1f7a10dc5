package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

const webhookConfiguration = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: ttl.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules:
      - {apiGroups: [multiclusterdns.kubefed.io], apiVersions: ["*"], operations: [CREATE], resources: [servicednsrecords]}
`

func TestAdmissionWebhook(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	webhook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&review))
		assert.Contains(t, string(review.Request.Object.Raw), `"apiVersion":"multiclusterdns.kubefed.io/v1alpha1"`)
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true,
			PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[{"op":"add","path":"/spec/recordTTL","value":42}]`),
		}
		assert.NoError(t, json.NewEncoder(w).Encode(review))
	}))
	certificate, err := tls.LoadX509KeyPair(rig.Serving.CertFile, rig.Serving.KeyFile)
	s.must(err)
	webhook.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	webhook.StartTLS()
	defer webhook.Close()

	s.must(s.apply(fmt.Sprintf(webhookConfiguration, s.namespace, webhook.URL, base64.StdEncoding.EncodeToString(rig.CA.CertPEM))))
	s.eventually(func(t *assert.CollectT) {
		record, err := s.records().Create(s.ctx, &v1alpha1.ServiceDNSRecord{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"}, Spec: spec{DomainRef: "fed"},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.EqualValues(t, 42, record.Spec.RecordTTL)
	})
}
