"""The compiled engine. Nothing here checks its arguments: the public modules do."""
