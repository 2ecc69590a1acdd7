package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/google/uuid"
	etcd "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/schedule/gang"
)

var anyUID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// storedCell is the first cell as etcd has it.
type storedCell struct {
	values map[string]string
	uids   map[string]bool
	jobUID types.UID
}

// copyFirstCell writes straight to etcd while the API server is down. The API would take many minutes for it.
func (b *bed) copyFirstCell(ctx context.Context, jobUID types.UID, cells int) error {
	store, err := etcd.New(etcd.Config{Context: ctx, Endpoints: []string{b.cluster.EtcdEndpoint()}})
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	first, err := readFirstCell(ctx, store, jobUID)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Mean bytes in etcd:", rig.List(first.meanSizes()))
	var copyErr error
	err = b.cluster.RestartAPIServer(ctx, func() {
		for number := 1; number < cells && copyErr == nil; number++ {
			_, copyErr = store.Txn(ctx).Then(first.copyAs(number)...).Commit()
		}
	})
	return errors.Join(copyErr, err)
}

func readFirstCell(ctx context.Context, store etcd.KV, jobUID types.UID) (storedCell, error) {
	cell := storedCell{values: map[string]string{}, uids: map[string]bool{}, jobUID: jobUID}
	all, err := store.Get(ctx, "/registry/", etcd.WithPrefix())
	if err != nil {
		return cell, err
	}
	for _, pair := range all.Kvs {
		key := string(pair.Key)
		if !strings.Contains(key, cellName(0)) || strings.HasPrefix(key, "/registry/events/") {
			continue
		}
		cell.values[key] = string(pair.Value)
		for _, uid := range anyUID.FindAllString(cell.values[key], -1) {
			cell.uids[uid] = true
		}
	}
	return cell, nil
}

// copyAs replaces names and UIDs with others of the same length, which keeps protobuf valid.
func (c storedCell) copyAs(number int) (puts []etcd.Op) {
	jobUID := types.UID(uuid.NewString())
	pairs := []string{
		cellName(0), cellName(number),
		string(c.jobUID), string(jobUID),
		gang.NameHash(c.jobUID), gang.NameHash(jobUID),
	}
	for uid := range c.uids {
		// For the job's own UID, the earlier pair wins.
		pairs = append(pairs, uid, uuid.NewString())
	}
	replacer := strings.NewReplacer(pairs...)
	for key, value := range c.values {
		puts = append(puts, etcd.OpPut(replacer.Replace(key), replacer.Replace(value)))
	}
	return puts
}

// meanSizes goes by the folder under /registry.
func (c storedCell) meanSizes() map[string]int {
	sizes := map[string]int{}
	counts := map[string]int{}
	for key, value := range c.values {
		folder := strings.Split(key, "/")[2]
		sizes[folder] += len(value)
		counts[folder]++
	}
	for folder, count := range counts {
		sizes[folder] /= count
	}
	return sizes
}
