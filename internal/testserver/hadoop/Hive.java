import java.io.File;
import java.net.*;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hive.service.Service;
import org.apache.hive.service.cli.*;
import org.apache.hive.service.cli.thrift.*;
import org.apache.hive.service.server.HiveServer2;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.zookeeper.server.*;
import org.spark_project.jetty.server.Server;
import org.spark_project.jetty.servlet.*;

/** Runs HiveServer2 with its metastore inside it, and a ZooKeeper if it is to be found through one. */
public class Hive {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf();
    HiveServer2 server = new HiveServer2();
    server.init(conf);
    server.start();
    awaitPort(conf.getIntVar(HiveConf.ConfVars.HIVE_SERVER2_THRIFT_PORT));
    if (conf.getBoolVar(HiveConf.ConfVars.HIVE_SERVER2_SUPPORT_DYNAMIC_SERVICE_DISCOVERY)) {
      register(conf);
    }
    serveHttp(server, conf);
  }

  private static void awaitPort(int port) throws InterruptedException {
    while (true) {
      try {
        new Socket(InetAddress.getLoopbackAddress(), port).close();
        return;
      } catch (java.io.IOException e) {
        Thread.sleep(50);
      }
    }
  }

  /** Spark's build of the server has no ZooKeeper code, so this makes the node that Hive 1.2 would. */
  private static void register(HiveConf conf) throws Exception {
    int port = Integer.parseInt(conf.get("hive.zookeeper.client.port"));
    System.setProperty("zookeeper.sasl.client", "false");
    ServerCnxnFactory.createFactory(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 100)
        .startup(new ZooKeeperServer(new File("zookeeper"), new File("zookeeper"), 2000));
    org.apache.curator.framework.CuratorFramework client = org.apache.curator.framework.CuratorFrameworkFactory.newClient(
        "127.0.0.1:" + port, new org.apache.curator.retry.RetryOneTime(100));
    client.start();
    String address = "localhost:" + conf.getIntVar(HiveConf.ConfVars.HIVE_SERVER2_THRIFT_PORT);
    client.create().creatingParentsIfNeeded().forPath("/hiveserver2/serverUri=" + address + ";version=1.2.1;sequence=0000000000", address.getBytes());
  }

  /** Mounts Hive's own servlet, since its HTTP mode would listen on every interface. */
  private static void serveHttp(HiveServer2 server, HiveConf conf) throws Exception {
    CLIService sessions = null;
    ThriftCLIService service = null;
    for (Service each : server.getServices()) {
      if (each instanceof CLIService) {
        sessions = (CLIService) each;
      } else if (each instanceof ThriftCLIService) {
        service = (ThriftCLIService) each;
      }
    }
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new ThriftHttpServlet(new TCLIService.Processor<>(service), new TBinaryProtocol.Factory(),
        conf.getVar(HiveConf.ConfVars.HIVE_SERVER2_AUTHENTICATION), sessions.getServiceUGI(), sessions.getHttpUGI())), "/cliservice");
    context.addServlet(new ServletHolder(new Queries(sessions)), "/query");
    Server http = new Server(new InetSocketAddress(InetAddress.getLoopbackAddress(), conf.getIntVar(HiveConf.ConfVars.HIVE_SERVER2_THRIFT_HTTP_PORT)));
    http.setHandler(context);
    http.start();
  }
}
