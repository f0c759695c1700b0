#!/bin/sh
# Makes the PUBLIC test keys in this folder. It needs OpenSSL 3.5 or later, for ML-DSA.
# KIND.pem is the key as OpenSSL first writes it; every other KIND.* is the same key in another form.
set -eu
cd "$(dirname "$0")"

openssl ecparam -name prime256v1 -genkey -out ec.pem # SEC 1, after an EC PARAMETERS block
openssl genpkey -quiet -algorithm RSA -pkeyopt rsa_keygen_bits:3072 -out rsa.pem
openssl genpkey -algorithm ed25519 -out ed25519.pem
openssl genpkey -algorithm ML-DSA-44 -out ml-dsa.pem # the seed and the expanded key

for kind in ec rsa ed25519 ml-dsa; do
    openssl pkcs8 -topk8 -nocrypt -in $kind.pem -outform DER -out $kind.der
    openssl pkey -in $kind.pem -pubout -out $kind.pub
    openssl pkey -in $kind.pem -pubout -outform DER -out $kind.pub.der
done

openssl pkey -in ec.pem -text -out ec.text.pem
openssl pkey -in ec.pem -pubout -text_pub -out ec.text.pub
openssl ec -in ec.pem -outform DER -out ec.sec1.der
openssl ec -in ec.pem -param_enc explicit -out ec.explicit.pem
openssl ec -in ec.pem -pubout -param_enc explicit -out ec.explicit.pub
openssl ec -in ec.pem -pubout -conv_form compressed -out ec.compressed.pub
openssl pkey -in ec.pem -aes256 -passout pass:public -out ec.locked.pem
openssl ec -in ec.pem -aes256 -passout pass:public -out ec.locked-sec1.pem

openssl rsa -in rsa.pem -traditional -out rsa.pkcs1.pem
openssl rsa -in rsa.pem -traditional -outform DER -out rsa.pkcs1.der
openssl rsa -in rsa.pem -RSAPublicKey_out -out rsa.pkcs1.pub
openssl rsa -in rsa.pem -RSAPublicKey_out -outform DER -out rsa.pkcs1.pub.der

openssl pkey -in ml-dsa.pem -provparam ml-dsa.output_formats=seed-only -out ml-dsa.seed.pem
openssl pkey -in ml-dsa.pem -provparam ml-dsa.output_formats=priv-only -out ml-dsa.expanded
# The forms of other libraries, from before RFC 9881.
openssl pkey -in ml-dsa.pem -provparam ml-dsa.output_formats=bare-seed -out ml-dsa.bare-seed
openssl pkey -in ml-dsa.pem -provparam ml-dsa.output_formats=bare-priv -out ml-dsa.bare-expanded
openssl pkey -in ml-dsa.pem -provparam ml-dsa.output_formats=oqskeypair -out ml-dsa.oqs
