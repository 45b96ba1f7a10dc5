//go:build bench && linux

package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/test/fleet"
)

// The API groups of mcdns, and of the CRDs that it is compared with.
const (
	ours   = v1alpha1.GroupName
	theirs = "crd.example.com"
)

// crd has no schema to check, which is the cheapest a CRD can be.
func crd(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[3]s}, spec: {
  group: %[3]s, scope: Namespaced, names: {plural: %[1]ss, kind: %[2]s}, versions: [{name: v1alpha1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind, theirs)
}

// api decodes nothing, so that the servers are measured and not the client.
type api struct {
	ctx         context.Context
	client      *http.Client
	host, group string
}

func newAPI(t *testing.T, server fleet.Endpoint, group string) api {
	config := server.Config(fleet.Admin)
	client, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	return api{ctx: t.Context(), client: client, host: config.Host, group: group}
}

// open takes a path that is absolute, or starts with a resource in the namespace.
func (a api) open(method, path string, body []byte) (io.ReadCloser, error) {
	if !strings.HasPrefix(path, "/") {
		path = "/apis/" + a.group + "/v1alpha1/namespaces/" + namespace + "/" + path
	}
	request, err := http.NewRequestWithContext(a.ctx, method, a.host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
		request.Header.Set("Content-Type", string(types.MergePatchType))
	}
	return bodyOf(a.client, request)
}

func bodyOf(client *http.Client, request *http.Request) (io.ReadCloser, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(response.Body)
		return nil, errors.Join(fmt.Errorf("%s %s: %s: %.500s", request.Method, request.URL, response.Status, text), response.Body.Close())
	}
	return response.Body, nil
}

func (a api) do(method, path string, body []byte, out io.Writer) error {
	reply, err := a.open(method, path, body)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, reply)
	return errors.Join(err, reply.Close())
}

func create(a api, resource string, object runtime.Object) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return a.do(http.MethodPost, resource, body, io.Discard)
}

// watch calls handle with each event after the present state, until the test ends.
func (a api) watch(t *testing.T, resource string, handle func(event []byte)) {
	var page bytes.Buffer
	require.NoError(t, a.do(http.MethodGet, resource+"?limit=1", nil, &page))
	var list metav1.PartialObjectMetadataList
	require.NoError(t, json.Unmarshal(page.Bytes(), &list))
	stream, err := a.open(http.MethodGet, resource+"?watch=true&resourceVersion="+list.ResourceVersion, nil)
	require.NoError(t, err)
	go func() {
		for lines := bufio.NewScanner(stream); lines.Scan(); {
			handle(lines.Bytes())
		}
		_ = stream.Close()
	}()
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("no event came")
	}
	return value
}
