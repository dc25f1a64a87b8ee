"""The papers: each study's protocol, readings and claims, and the ledger of them all."""
