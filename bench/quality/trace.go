package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
)

// These are the nodes and pods of a production cluster of Alibaba's, as published under Apache-2.0 in
// github.com/hkust-adsl/kubernetes-scheduler-simulator.
const (
	nodeFile = "openb_node_list_all_node.csv"
	podFile  = "openb_pod_list_default.csv"
)

// readAmounts returns the resources in each row of a trace, with so many pods.
func readAmounts(path, gpuColumn string, pods int64) ([]fit.Amounts, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) < 2 {
		return nil, fmt.Errorf("%s has no rows", path)
	}
	columns := map[corev1.ResourceName]string{"cpu": "cpu_milli", "memory": "memory_mib", gpu: gpuColumn}
	all := make([]fit.Amounts, len(rows)-1)
	for i, row := range rows[1:] {
		all[i] = fit.Amounts{"pods": pods}
		for name, heading := range columns {
			column := slices.Index(rows[0], heading)
			if column < 0 {
				return nil, fmt.Errorf("%s has no column %s", path, heading)
			}
			all[i][name], err = strconv.ParseInt(row[column], 10, 64)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %s: %w", path, i+2, heading, err)
			}
		}
		all[i]["memory"] <<= 20
	}
	return all, nil
}
