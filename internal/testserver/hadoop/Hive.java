import java.io.File;
import java.net.*;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hive.service.server.HiveServer2;
import org.apache.zookeeper.server.*;

/** Runs HiveServer2 with its metastore inside it, and a ZooKeeper if it is to be found through one. */
public class Hive {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf();
    if (conf.getBoolVar(HiveConf.ConfVars.HIVE_SERVER2_SUPPORT_DYNAMIC_SERVICE_DISCOVERY)) {
      int port = Integer.parseInt(conf.get("hive.zookeeper.client.port"));
      ServerCnxnFactory.createFactory(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 100)
          .startup(new ZooKeeperServer(new File("zookeeper"), new File("zookeeper"), 2000));
      System.setProperty("zookeeper.sasl.client", "false");
    }
    HiveServer2 server = new HiveServer2();
    server.init(conf);
    server.start();
    if (conf.getBoolVar(HiveConf.ConfVars.HIVE_SERVER2_SUPPORT_DYNAMIC_SERVICE_DISCOVERY)) {
      java.lang.reflect.Method register = HiveServer2.class.getDeclaredMethod("addServerInstanceToZooKeeper", HiveConf.class);
      register.setAccessible(true);
      register.invoke(server, conf);
    }
  }
}
