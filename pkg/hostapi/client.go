// Package hostapi reaches the objects of a host cluster that client-go has no
// client for: APIServices, CRDs, and what KubeFed keeps in those.
package hostapi

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// APIServiceName is the APIService that leads to mcdns, or to KubeFed's CRDs.
const APIServiceName = "v1alpha1." + v1alpha1.GroupName

// Paths of collections.
const (
	APIServices = "/apis/apiregistration.k8s.io/v1/apiservices"
	CRDs        = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
)

// Client speaks JSON to any path of a cluster.
type Client struct{ rest rest.Interface }

// New returns a Client that shares a clientset's connection.
func New(clientset kubernetes.Interface) Client {
	return Client{rest: clientset.Discovery().RESTClient()}
}

// Get returns nil if there is no such object.
func Get[T any](ctx context.Context, c Client, path ...string) (*T, error) {
	object, err := decode[T](c.rest.Get().AbsPath(path...).Do(ctx))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// List returns up to limit objects, or all if that is 0, as of one moment.
func List[T any](ctx context.Context, c Client, path string, limit int) ([]T, error) {
	list, err := decode[struct{ Items []T }](c.rest.Get().AbsPath(path).Param("limit", strconv.Itoa(limit)).Do(ctx))
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Send makes a POST or a PUT, or a PATCH that merges.
func Send[T any](ctx context.Context, c Client, method string, object T, path ...string) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	contentType := runtime.ContentTypeJSON
	if method == http.MethodPatch {
		contentType = string(types.MergePatchType)
	}
	return c.rest.Verb(method).AbsPath(path...).SetHeader("Content-Type", contentType).Body(body).Do(ctx).Error()
}

// Delete succeeds if there is no such object.
func (c Client) Delete(ctx context.Context, path ...string) error {
	if err := c.rest.Delete().AbsPath(path...).Do(ctx).Error(); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func decode[T any](result rest.Result) (*T, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	object := new(T)
	return object, json.Unmarshal(body, object)
}

// APIService returns nil if there is none of that name.
func (c Client) APIService(ctx context.Context, name string) (*apiregistrationv1.APIService, error) {
	return Get[apiregistrationv1.APIService](ctx, c, APIServices, name)
}

// SetCABundle changes an APIService that has not changed since it was read.
func (c Client) SetCABundle(ctx context.Context, object *apiregistrationv1.APIService, bundle []byte) error {
	return Send(ctx, c, http.MethodPatch, json.RawMessage(fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"spec":{"caBundle":%q,"insecureSkipTLSVerify":null}}`,
		object.ResourceVersion, base64.StdEncoding.EncodeToString(bundle))), APIServices, object.Name)
}
