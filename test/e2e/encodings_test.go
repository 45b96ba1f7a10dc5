package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

func TestWatchersOfOneChangeEachGetTheirOwnForm(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.createRecord("web", spec{})
	record, err := s.records().Get(s.ctx, "web", metav1.GetOptions{})
	s.must(err)
	_, err = s.records().Patch(s.ctx, "web", types.MergePatchType, []byte(`{"metadata":{"labels":{"watched":""}}}`), metav1.PatchOptions{})
	s.must(err)

	// The second round is answered from what the first has encoded.
	for range 2 {
		for kind, accept := range map[string]string{
			"ServiceDNSRecord":      "application/json",
			"Table":                 "application/json;as=Table;g=meta.k8s.io;v=v1",
			"PartialObjectMetadata": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
		} {
			// With the selector the change is an addition.
			for selector, eventType := range map[string]string{"": "MODIFIED", "watched": "ADDED"} {
				stream, err := rig.Host.Client.Discovery().RESTClient().Get().
					AbsPath("/apis", v1alpha1.SchemeGroupVersion.String(), "namespaces", record.Namespace, "servicednsrecords").SetHeader("Accept", accept).
					Param("watch", "true").Param("timeoutSeconds", "60").Param("resourceVersion", record.ResourceVersion).Param("labelSelector", selector).Stream(s.ctx)
				s.must(err)
				var event struct {
					Type   string
					Object metav1.TypeMeta
				}
				s.must(json.NewDecoder(stream).Decode(&event))
				s.must(stream.Close())
				assert.Equal(t, eventType+" "+kind, event.Type+" "+event.Object.Kind)
			}
		}
	}
}
