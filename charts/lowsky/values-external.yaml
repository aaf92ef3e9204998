# An example for servers of your own. Make the three Secrets first: docs/deploying.md shows how.
valkey:
  durable: {externalSecret: durable-redis}
  media: {externalSecret: media-redis}
store:
  externalUrl: https://s3.example.org
  externalSecret: object-store
