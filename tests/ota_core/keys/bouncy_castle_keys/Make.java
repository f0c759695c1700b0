// Makes the PUBLIC test keys in this folder. They came from Bouncy Castle 1.72:
//   java -cp bcprov.jar Make.java

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.AlgorithmParameterSpec;
import org.bouncycastle.pqc.jcajce.provider.BouncyCastlePQCProvider;
import org.bouncycastle.pqc.jcajce.spec.*;

class Make {
    static void write(String name, String scheme, AlgorithmParameterSpec set) throws Exception {
        var generator = KeyPairGenerator.getInstance(scheme, new BouncyCastlePQCProvider());
        generator.initialize(set, new java.security.SecureRandom());
        KeyPair pair = generator.generateKeyPair();
        Files.write(Path.of(name + ".der"), pair.getPrivate().getEncoded());
        Files.write(Path.of(name + ".pub"), pair.getPublic().getEncoded());
    }

    public static void main(String[] arguments) throws Exception {
        write("falcon-512", "Falcon", FalconParameterSpec.falcon_512);
        write("dilithium2", "Dilithium", DilithiumParameterSpec.dilithium2);
        write("dilithium-aes", "Dilithium", DilithiumParameterSpec.dilithium2_aes);
        write("sphincs", "SPHINCSPlus", SPHINCSPlusParameterSpec.sha2_128f);
        write("kyber", "Kyber", KyberParameterSpec.kyber512);
    }
}
