import java.io.*;
import java.lang.reflect.Field;
import java.net.*;
import javax.servlet.http.*;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hive.service.Service;
import org.apache.hive.service.cli.*;
import org.apache.hive.service.cli.thrift.*;
import org.apache.hive.service.rpc.thrift.TCLIService;
import org.apache.hive.service.server.HiveServer2;
import org.apache.thrift.TProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.zookeeper.server.*;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.*;

/** Runs HiveServer2 3 or 4 with its metastore inside it. Hive3 and Hive4 supply what differs between them. */
public abstract class ModernHive {
  final HiveConf conf = new HiveConf();

  abstract void createSchema() throws Exception;

  abstract IHMSHandler metastore() throws Exception;

  abstract HttpServlet thriftServlet(TProcessor processor, CLIService sessions) throws Exception;

  /** The server's threads would keep a process alive that has failed to start. */
  void runOrExit() {
    try {
      run();
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private void run() throws Exception {
    createSchema();
    if (conf.get("hive.zookeeper.quorum", "").equals("localhost")) {
      System.setProperty("zookeeper.sasl.client", "false");
      ServerCnxnFactory.createFactory(loopback("hive.zookeeper.client.port"), 100)
          .startup(new ZooKeeperServer(new File("zookeeper"), new File("zookeeper"), 2000));
    }
    HiveServer2 server = new HiveServer2();
    server.init(conf);
    bindToLoopback(server);
    server.start();
    awaitPort(loopback("hive.server2.thrift.port"));
    serveMetastore();
    serveHttp(server);
  }

  /** Hive 3 reads its bind host into a local variable, and would listen on every interface. */
  private static void bindToLoopback(HiveServer2 server) throws ReflectiveOperationException {
    Field host = ThriftCLIService.class.getDeclaredField("hiveHost");
    host.setAccessible(true);
    for (Service each : server.getServices()) {
      if (each instanceof ThriftCLIService) {
        host.set(each, "localhost");
      }
    }
  }

  private InetSocketAddress loopback(String setting) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), conf.getInt(setting, 0));
  }

  private static void awaitPort(InetSocketAddress address) throws InterruptedException {
    while (true) {
      try {
        new Socket(address.getAddress(), address.getPort()).close();
        return;
      } catch (IOException e) {
        Thread.sleep(50);
      }
    }
  }

  /** Serves Hive's own handler, since its metastore server would listen on every interface. */
  private void serveMetastore() throws Exception {
    TThreadPoolServer.Args args = new TThreadPoolServer.Args(new TServerSocket(loopback("test.metastore.port")));
    new Thread(new TThreadPoolServer(args.processor(new ThriftHiveMetastore.Processor<>(metastore())))::serve).start();
  }

  /** Mounts Hive's own servlet, since its HTTP mode would listen on every interface. */
  private void serveHttp(HiveServer2 server) throws Exception {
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
    context.addServlet(new ServletHolder(thriftServlet(new TCLIService.Processor<>(service), sessions)), "/cliservice");
    context.addServlet(new ServletHolder(new Queries(sessions)), "/query");
    Server http = new Server(loopback("hive.server2.thrift.http.port"));
    http.setHandler(context);
    http.start();
  }
}
