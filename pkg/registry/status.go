package registry

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
)

// statusStorage accepts writes and drops them. Status is computed, but clients
// written for the CRDs, such as external-dns, expect to be able to write it.
type statusStorage struct{ parent *storage }

var (
	_ rest.Patcher        = statusStorage{}
	_ rest.TableConvertor = statusStorage{}
)

func (s statusStorage) New() runtime.Object { return s.parent.New() }
func (statusStorage) Destroy()              {}

func (s statusStorage) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	return s.parent.Get(ctx, name, options)
}

func (s statusStorage) ConvertToTable(ctx context.Context, object, options runtime.Object) (*metav1.Table, error) {
	return s.parent.ConvertToTable(ctx, object, options)
}

func (s statusStorage) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc,
	_ rest.ValidateObjectUpdateFunc, _ bool, _ *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	existing, err := s.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, false, err
	}
	// A malformed patch is still an error.
	if _, err := info.UpdatedObject(ctx, existing.DeepCopyObject()); err != nil {
		return nil, false, err
	}
	warning.AddWarning(ctx, "", "status is computed when it is read, so this write changed nothing")
	return existing, false, nil
}
