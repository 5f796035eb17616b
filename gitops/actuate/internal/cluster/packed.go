package cluster

import (
	"reflect"
	"sync"
	"weak"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A message is an object that has Kubernetes' protobuf encoding.
type message interface {
	client.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// A packed object is in that encoding, which is a fraction of its size and gives the collector nothing to follow.
// Its metadata are only what an informer needs.
type packed struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	controller string // its UID
	goType     reflect.Type
	data       []byte

	mu sync.Mutex
	// last serves until the next collection, since each change to a pod has all pods of its workload read.
	last weak.Pointer[message]
}

func pack(obj message) (*packed, error) {
	data, err := obj.Marshal()
	return &packed{
		ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName(), ResourceVersion: obj.GetResourceVersion()},
		controller: controllerUID(obj), goType: reflect.TypeOf(obj).Elem(), data: data,
	}, err
}

// DeepCopyObject is part of [runtime.Object].
func (p *packed) DeepCopyObject() runtime.Object {
	return &packed{ObjectMeta: p.ObjectMeta, controller: p.controller, goType: p.goType, data: p.data}
}

// unpack returns an object that is not packed as it is.
func unpack(obj client.Object) client.Object {
	p, ok := obj.(*packed)
	if !ok {
		return obj
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.last.Value(); last != nil {
		return *last
	}
	whole := reflect.New(p.goType).Interface().(message)
	if err := whole.Unmarshal(p.data); err != nil {
		panic(err) // Its own Marshal wrote the data.
	}
	p.last = weak.Make(&whole)
	return whole
}
