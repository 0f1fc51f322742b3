package main

// The image has no certificates, and Postgres may be behind TLS from a public authority.
import _ "golang.org/x/crypto/x509roots/fallback"
