//go:build !slow

package sim

const defaultSeeds = 400
