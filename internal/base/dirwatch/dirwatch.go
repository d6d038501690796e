// Package dirwatch reports changes in folders, where the system can promise to report them all. Only Linux does.
package dirwatch
