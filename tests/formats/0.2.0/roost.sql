BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
CREATE TABLE clusters (
	name TEXT NOT NULL, 
	uid TEXT, 
	retired BOOLEAN NOT NULL, 
	owner_epoch BIGINT NOT NULL, 
	bus_epoch TEXT, 
	bus_offset BIGINT, 
	progress TEXT, 
	last_request BIGINT NOT NULL, 
	head_seq BIGINT NOT NULL, 
	head_hash TEXT NOT NULL, 
	head_at DOUBLE NOT NULL, 
	base_seq BIGINT NOT NULL, 
	status TEXT, 
	status_wall DOUBLE, 
	heard_wall DOUBLE, 
	PRIMARY KEY (name)
);
INSERT INTO "clusters" VALUES('prod','uid-prod',0,1,'memory-f45c898ad6d34512',95,'{"uid":"uid-prod","numbers":{"executor-f9b3db3d0467":23,"watcher-c8016d238451":72},"watcher":"watcher-c8016d238451","watcher_at":1798561129.1659808,"executor_at":1798561129.1659067}',2,67,'b41e4754ffb4e078086a997f0007b6b9915aabe6c28edf220988acf6581c4557',1798561129.174,0,'{"mode":"apply","nodes":2,"pods":3,"misplaced":2,"held":{"back-off":1,"paused":1},"server_version":"1.34.3","unpaused":"apply","settings":[{"name":"rate","effective":"10 per 1m","binds":"hub","hub":"10 per 1m","source":"the default","executor":null},{"name":"window","effective":"always","binds":"hub","hub":"always","source":"the default","executor":"always"},{"name":"schedulerConfig","effective":"default","binds":"hub","hub":"default","source":"the default","executor":null},{"name":"surge","effective":"off","binds":"hub","hub":"off","source":"the default","executor":"off"},{"name":"approval","effective":"auto","binds":"hub","hub":"auto","source":"the default","executor":null}],"approval":"auto"}',1.79856112917019772537e+09,1.79856112896367597575e+09);
CREATE TABLE fact_runs (
	cluster TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	previous BLOB NOT NULL, 
	checks BLOB NOT NULL, 
	entries BLOB NOT NULL, 
	PRIMARY KEY (cluster, seq)
);
INSERT INTO "fact_runs" VALUES('prod',6,X'5AE747294BB7463D7E9B856DE434AB23398B8BAF67775031E5FC2D6799951761',X'CA829FF4C705613DDA2E8B63A517622BAE466C8E8D720B52',X'C598510A02310C444F1469DA264D8ED3A42DF8E79FD777AB0882B2EB2E880718C8631866C8338B2AC488B19C3013C6BC2B9A1FC668D56E48AE60BD17A014116A1C19340564ECE436C272D96B64DF066BBD9C27EAFE729AC27B3FADECDD1FB28B34C2E115428D0A142C81992214160FC31B49DA64F72549D3D803F40FE91FF9B97A66E5064D8A01293248091D1453E43CC2B03ABF01ABDE5FBB1DA39FC22FD86F');
INSERT INTO "fact_runs" VALUES('prod',15,X'5A58F70C8430008DCC2D04978FC96F4877FAA4FAF9BE6094114490112B820CD2',X'351B87D084019AC1D6E30D51F3D123F9',X'83E5454B0B5333434323733D43135343231392B2A61FC83A781EC9C807575388EC879A4C90FA3F609540E762EB5A5880FB16B0146E0C4CFD96E6C616C666C0CC03CCC5409F427A0BE0040C6FC59B9A9B839400F3154D7C96589E088A30227C0656492B9F0100');
INSERT INTO "fact_runs" VALUES('prod',23,X'4BDE1BD8AF717E7F75F4E91DE13430FC8064B500D6677F9144002C561F65938B',X'9ABE6231E32A742DEC9D9EFDDECC9E180FE42EB61F43CD15',X'ED98CB4E03310C45BFC82576E2C4E16FF214AC605736FC3B4E1F9AB6D3223A14B1990FB0C691CEB9BE9AA38B51D82352D8A06324B758CD6A4D7346BF6B312660D73B88D40C999A845A9510E375A5834FE9FD15CC78CF3587A7067BA9B28EE9D0359BB94A0F25667F97D6638D69F2E83815F4C12282ED9D815388909C3150A93787641215D2352E736066F2AE2CCC42E01BF56F0E2CAF24E7AA9EB489DB27FEE54D234FCFFCE7B9A3ED238DE6B7D1D3FEA4D1F78CBF71F5874CDFE5DA8900699B866113FF1C82582F1ABC7F80BEC78AB1FA04FA01451FA58274EB408DE8580376223BA15F342BDB12F877830FC57FBFCA5C801C8A33D40892680563D31062314E8596A1798B1D5701560194C57D292A55EDEADC21386795171188910C94E25DC640ADA5C1CB21FBB72D2FC15FC71E0AFF58638EBE4644E11A119A9E4360667D4A28A257C09370B539E5F14773CDFEE53DED3FB3FF0B');
INSERT INTO "fact_runs" VALUES('prod',32,X'14C59B99ED8B9DAF04661DDA7DD6E423646E4568ABEC413EA2FA95EFD559224E',X'73EF25322E285CA54678E246A3792D898BA44326FD0ACFBF',X'D598C16E04210840BF880650143E475193DE7AEBEF97D969B79D6EB34D37BB87DE65C0793E217EB8682A8588EB136521CE7F52F360CAEE073B959A8820AD2520AD1AB48C0883D7CCC4D8D8392AFBAAECC5C0DA5E9E4186AEEAD6CBB68D9F2C3D0CC2EF9646602CDF0B69363B891BF4392B486282C62B8325A44253BC2F8CC5DF65BEA1256E594F77EB6EC8E55D73AD9F7EEEF3D4580F83FA0331F5EA197932348D262B3809CC3183AA8E8473DAA25F3179483F6F03750A3DA38A9C42CB1BC4E9B028A627E8DD086A51C7E54334DD09D59EF7BFC1524497113F6486A220220A565DC3AEC22A23F5D6B75796AB4EBDCE7E1BAA083C832ACD73B13260688DCF1915D08A138C1297BC70F5B6157207A7B6AC8FC2F406');
INSERT INTO "fact_runs" VALUES('prod',53,X'04B5D7BDF208923A257ED9D774D4AC296B7A0DD384F0E43B3E0B8D2A1E80FB6C',X'F95189383CEAD4248DE5336DD427A766',X'A596490EC2300C454FE4123B33B7499B46B001966C7A77DC8AD27454806D24C7B694F7F24716BDD306916C45DE48A5FA37BA64F390EB2845AB04F793E80368951238176BA8A97536467E19C2E4EC17F42B73414963B8F1B7F781383CAE20DE479BF298A2F3D2215CCAF76C694447976CE36B5EF20B9FF4A34C95A35CA841632522C89434E8603D042504444AAD4212811AE23196025A296448292BFB1C3867B7E0F72C3477441663F6B3C5E5CEAEE57CD1CDE5D03E431F392BCE142776EE19FF9144214C5F419E9137AC9083A7AD75D238367ED7BD00');
INSERT INTO "fact_runs" VALUES('prod',61,X'ED1678826B12D7411EDD0522F49FB6FC5C2B769DB7542096A86092339BE582C3',X'4C3342D9010C3E114866C3A3E7EBE2F8',X'A596DB1282201040BF688D0581A5BF412ED3533DD64BFFDE6A9A77D37A756685613887D3B1E8481B4449055A69905B7586E626D60623BA683C18121E345204CAAA042552C668314BA986E87F5F6E9F09F6AC0B577EF43E0807BEA30944FB71511E7D3A4F1DD20CF3BF9644A223651B5C650E19E5BD9D7EB6134C6543296492E0899F3F2D12820BA204228A7CA8C96594BC91A984661A694A6566A00DEFAC0EFCDE43634F0C5266BD2F2E37F62D37C6732C88F4F0757616DC1527F6EE19FF11C54EA00E813EA0CFDF7D8D770F9FB69614F32198BB17');
CREATE TABLE holds (
	cluster TEXT NOT NULL, 
	uid TEXT NOT NULL, 
	namespace TEXT NOT NULL, 
	pod TEXT NOT NULL, 
	node TEXT, 
	workload TEXT NOT NULL, 
	strategy TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	to_node TEXT, blocker TEXT, downtime BOOLEAN, surge BOOLEAN, 
	PRIMARY KEY (cluster, uid)
);
INSERT INTO "holds" VALUES('prod','61d19d6a-680a-518d-8f34-30ef1d71f223-new','default','cache-0-new','away','default/Deployment/cache','RemovePodsViolatingNodeAffinity','back-off','it prefers kubernetes.io/hostname=home, but its last move ended missed: the replacement landed on away, which is no better. home was still ahead in roost''s model, so either a change came and went or the scheduler is configured otherwise (see --scheduler-config)',NULL,'{"reason":"back-off","cause":"backing-off","terms":["its last move ended missed: the replacement landed on away, which is no better. home was still ahead in roost''s model, so either a change came and went or the scheduler is configured otherwise (see --scheduler-config)"]}',NULL,NULL);
CREATE TABLE journal (
	cluster TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	entry TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (cluster, seq)
);
INSERT INTO "journal" VALUES('prod',1,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"CSINode"}}','0dfa170735b0ee513254fdcd7a75a9d38f5665895f4e8deb3ffaac355029103a');
INSERT INTO "journal" VALUES('prod',2,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"CSINode"}}','d3edc5c432f4ea2432c634f429682e6f273ffc82ddae864384f78b8736709b49');
INSERT INTO "journal" VALUES('prod',3,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"DaemonSet"}}','8a7bd32884357a9522a112f301b87df2208a6be67128ad511e1ef9715d277e7e');
INSERT INTO "journal" VALUES('prod',4,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"DaemonSet"}}','98711e34fa259e31dc4e509dc3d1cf3f32cfee2123066989d100127b14098885');
INSERT INTO "journal" VALUES('prod',5,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"Deployment"}}','5ae747294bb7463d7e9b856de434ab23398b8baf67775031e5fc2d6799951761');
INSERT INTO "journal" VALUES('prod',9,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"Deployment"}}','6ea4d9d00b42bff7b7e67dcad3588b75d370ceee9f2202926a7ca616ccdefe65');
INSERT INTO "journal" VALUES('prod',10,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"Job"}}','31a8dfb94544915fa67568572789125c480d6cfd3dd23d19ef7f373ff24c6104');
INSERT INTO "journal" VALUES('prod',11,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"Job"}}','12002382bc5cb6f7715694dc5dce9792412f85af0cec448870734157e48fcafb');
INSERT INTO "journal" VALUES('prod',12,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"Namespace"}}','13c924ec3b416e50c0d2a3b347ede25fa691722e348eef99d0524b15987c9330');
INSERT INTO "journal" VALUES('prod',13,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"Namespace"}}','6ba0781bc56f0393e2289bf3c5bb1e6c992204d497398d58c039fd8922a07d84');
INSERT INTO "journal" VALUES('prod',14,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"Node"}}','5a58f70c8430008dcc2d04978fc96f4877faa4faf9be6094114490112b820cd2');
INSERT INTO "journal" VALUES('prod',17,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"Node"}}','34a1ea8d3758a270d8b93842b6c6139f698b05f19ba5c7ed93cd33e6a0c2de1b');
INSERT INTO "journal" VALUES('prod',18,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"PersistentVolume"}}','4ac92324fb41a16e65c56f83c69c28fb459c1e25518993285d29da0e510904b9');
INSERT INTO "journal" VALUES('prod',19,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"PersistentVolume"}}','67088bf1d0c3eb8bafa1a9ace23615d15ef8ac80db6fe45396507c6c5438ccd7');
INSERT INTO "journal" VALUES('prod',20,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"PersistentVolumeClaim"}}','21bdec5566753a762173d7e5a740cabf6082a9be6bbe6b206aa66d077b75d495');
INSERT INTO "journal" VALUES('prod',21,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"PersistentVolumeClaim"}}','890b7a19aaf735e0376f817d7e33e738eb01abcfe7bb5e758e944211dab7b537');
INSERT INTO "journal" VALUES('prod',22,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"Pod"}}','4bde1bd8af717e7f75f4e91de13430fc8064b500d6677f9144002c561f65938b');
INSERT INTO "journal" VALUES('prod',26,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"Pod"}}','1b00e09c6f37fe71d6ff1a2e18a62b48c17eeafeb2003f067736bb2bff0bb379');
INSERT INTO "journal" VALUES('prod',27,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"PodDisruptionBudget"}}','9fdfaaa02af39312f8e873cf6f1aafd12e75ef4b5ca3d5dbc80d598e9debf758');
INSERT INTO "journal" VALUES('prod',28,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"PodDisruptionBudget"}}','d0e8abb608da69cc7cb4d311d5413e79683afda4e23274dcfb1db49bb9ff0afc');
INSERT INTO "journal" VALUES('prod',29,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"PriorityClass"}}','4074ec824d43c0aa666c428db9c5d2af7cb4b12ed95159d8bb86863832250620');
INSERT INTO "journal" VALUES('prod',30,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"PriorityClass"}}','852f0a750e6c10bfd56b7d03f2d7e2bf6f5a2ecead24c33acdd963206fc6e3d4');
INSERT INTO "journal" VALUES('prod',31,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"ReplicaSet"}}','14c59b99ed8b9daf04661dda7dd6e423646e4568abec413ea2fa95efd559224e');
INSERT INTO "journal" VALUES('prod',35,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"ReplicaSet"}}','fab2af2f17a0c11b34968050d97588ac1b7e01095bd63455553da33077d123ff');
INSERT INTO "journal" VALUES('prod',36,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"ReplicationController"}}','21a1666bbadd39a4481f9a237372b97381c6f3e2879f1f1e5ffac995b825184b');
INSERT INTO "journal" VALUES('prod',37,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"ReplicationController"}}','505b12d940219dc72e62ad03ce21afd23688d350756ee7accb348657f0f01d82');
INSERT INTO "journal" VALUES('prod',38,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"ResourceQuota"}}','ad1da94b413ba03f3423fa17667de32ee063230fe51922b1cb86fe4903fe524d');
INSERT INTO "journal" VALUES('prod',39,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"ResourceQuota"}}','d2bd61082bd0e0cf2772845307650ac7f04d803c1a159a3c7df0114743b68836');
INSERT INTO "journal" VALUES('prod',40,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"Service"}}','e7d00a8dae71b6f40f2bb03c8b476573db6d3c8b1c139a5015160bb82f97000d');
INSERT INTO "journal" VALUES('prod',41,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"Service"}}','5873d08aafa90587097bc6a335768d9a46ce8f6618639e473b78a7d904c11aca');
INSERT INTO "journal" VALUES('prod',42,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"StatefulSet"}}','07046959b98123fee82c0e9c3369e3b168ec928691276e6be219c6b4da9dd897');
INSERT INTO "journal" VALUES('prod',43,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"StatefulSet"}}','82661f57e66432b165a6d9527c722f0a358ee7ad2480645bb5fe98e2f7712fb7');
INSERT INTO "journal" VALUES('prod',44,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"StorageClass"}}','000167e50460c6d27e3e294072228e4fe36387324dacda9063563d6534212cff');
INSERT INTO "journal" VALUES('prod',45,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"StorageClass"}}','501ebbbdbc8f5b6cb129b196d285632573735af710ffb3fbb0297f1e553309ae');
INSERT INTO "journal" VALUES('prod',46,1.79856112714512395857e+09,'ListStarted','{"at":1798561127.145124,"change":{"type":"ListStarted","kind":"VolumeAttachment"}}','b9fcceba71f8a853f479034dc8ff416cbfc44af05a865c52ec17f945b7099ca4');
INSERT INTO "journal" VALUES('prod',47,1.79856112714512395857e+09,'ListEnded','{"at":1798561127.145124,"change":{"type":"ListEnded","kind":"VolumeAttachment"}}','bca996d650e1e31b5b4134b6b21a3ea229a589de05702084ea6d859dc1288b96');
INSERT INTO "journal" VALUES('prod',48,1.79856112714536666872e+09,'ExecutorStatus','{"at":1798561127.1453667,"change":{"type":"ExecutorStatus","apply":true}}','0865b793a9d4eb62e59777dd4032a87dea8cdf82ede5c2063893e4a096734c5f');
INSERT INTO "journal" VALUES('prod',49,1.79856112714539837838e+09,'WatcherStatus','{"at":1798561127.1453984,"change":{"type":"WatcherStatus","server_version":"1.34.3"}}','03d98b156b3759756b052bdf04378b89888298849a905f648b59c2ad6c9a4ba6');
INSERT INTO "journal" VALUES('prod',50,1798561127.147,'Configured','{"at":1798561127.147,"change":{"type":"Configured","policy":{"profiles":[{"name":"default","rules":[{"type":"RemovePodsViolatingNodeAffinity","required":true,"preferred":true},{"type":"RemovePodsViolatingNodeTaints"},{"type":"RemovePodsViolatingInterPodAntiAffinity"}]}]},"settings":{"apply":true,"max_in_flight":1},"scheduler":{}}}','c1eaaa606196a28607dbfd8b2e3bb46f1761cb2bb212dca689733d7d4ada7f10');
INSERT INTO "journal" VALUES('prod',51,1798561127.252,'Round','{"at":1798561127.252,"change":{"type":"Round","planner":3,"opened":[{"command":{"type":"Evict","move":"cfcc1a3880d4e6d9","namespace":"default","pod":"api-0","pod_uid":"d30e40de-319a-54ff-88db-b2e87ddeac06","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561187.252,"waivers":{}},"workload":"default/Deployment/api","controller":{"kind":"ReplicaSet","name":"api-5d8f7c9b6","uid":"2c167311-3ff5-5a79-a400-d2fe4120a2c2","group":"apps"},"opened_at":1798561127.252,"gain":100.0,"confidence":1.0,"landings":["home"],"candidates":[{"node":"home","scores":{"ImageLocality":0,"NodeAffinity":200,"NodeResourcesBalancedAllocation":99,"NodeResourcesFit":98,"PodTopologySpread":200,"TaintToleration":300},"good":true},{"node":"away","scores":{"ImageLocality":0,"NodeAffinity":0,"NodeResourcesBalancedAllocation":98,"NodeResourcesFit":96,"PodTopologySpread":200,"TaintToleration":300},"good":false}],"operation":"cfcc1a3880d4e6d9","lead":203,"downtime":"--surge would start the replacement first"}],"held":[{"uid":"61d19d6a-680a-518d-8f34-30ef1d71f223","namespace":"default","pod":"cache-0","node":"away","workload":"default/Deployment/cache","strategy":"RemovePodsViolatingNodeAffinity","reason":"waiting","detail":"it prefers kubernetes.io/hostname=home, but it waits its turn","blocker":{"reason":"waiting","cause":"behind-moves"}},{"uid":"cd783f5f-7443-5088-9920-cc64b172eea2","namespace":"default","pod":"web-0","node":"away","workload":"default/Deployment/web","strategy":"RemovePodsViolatingNodeAffinity","reason":"waiting","detail":"it prefers kubernetes.io/hostname=home, but it waits its turn","blocker":{"reason":"waiting","cause":"behind-moves"}}],"started":[{"id":"cfcc1a3880d4e6d9","goal":"it prefers kubernetes.io/hostname=home","origin":{"strategy":"RemovePodsViolatingNodeAffinity","trigger":[{"seq":32,"at":1798561127.145124,"about":"workload","what":"ReplicaSet default/api-5d8f7c9b6 wants 1 replicas"},{"seq":47,"at":1798561127.145124,"about":"cluster","what":"the watcher finished a full list of the cluster"},{"seq":48,"at":1798561127.1453667,"about":"mode","what":"the executor reported that it is applying"},{"seq":50,"at":1798561127.147,"about":"policy","what":"the policy and options were set, with --apply"}]},"steps":[{"type":"EvictPod","namespace":"default","pod":"api-0","pod_uid":"d30e40de-319a-54ff-88db-b2e87ddeac06","to":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home"}]}],"steps":[{"operation":"cfcc1a3880d4e6d9","step":0,"state":"begun","command":{"type":"Evict","move":"cfcc1a3880d4e6d9","namespace":"default","pod":"api-0","pod_uid":"d30e40de-319a-54ff-88db-b2e87ddeac06","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561187.252,"waivers":{}}}],"consequences":{"evictions":{"cfcc1a3880d4e6d9":{"at":1798561127.252,"namespace":"default","node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default"}},"owner_specs":{"cfcc1a3880d4e6d9":[[1,"1"],[1,"1"]]}}}}','fb669e465ece1d886b0d6c1d41ba9f05c230969a2212848bb69f18cf4c49fad2');
INSERT INTO "journal" VALUES('prod',52,1.79856112729626250266e+09,'Outcome','{"at":1798561127.2962625,"change":{"type":"Outcome","move":"cfcc1a3880d4e6d9","result":"evicted"}}','04b5d7bdf208923a257ed9d774d4ac296b7a0dd384f0e43b3e0b8d2a1e80fb6c');
INSERT INTO "journal" VALUES('prod',55,1798561127.304,'Round','{"at":1798561127.304,"change":{"type":"Round","planner":3,"transitions":[{"move":"cfcc1a3880d4e6d9","state":"evicted"}],"consequences":{"evictions":{"cfcc1a3880d4e6d9":{"at":1798561128.304,"namespace":"default","node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default"}}}}}','2d4b04994b9485abc8ce7023a9d04df74548ef645d284b4eb9e2e83d9d09db46');
INSERT INTO "journal" VALUES('prod',56,1798561127.312,'Round','{"at":1798561127.312,"change":{"type":"Round","planner":3,"transitions":[{"move":"cfcc1a3880d4e6d9","state":"landed","detail":"api-0-new is Ready on home","node":"home","replacement":"api-0-new"}],"ended":[{"operation":"cfcc1a3880d4e6d9"}],"consequences":{"landings":{"default/Deployment/api":{"node":"home","at":1798561127.312}}}}}','07251ca7759c39955532335a4a16fa43e093787cfb2b4705468edf994ba8229f');
INSERT INTO "journal" VALUES('prod',57,1798561127.318,'Round','{"at":1798561127.318,"change":{"type":"Round","planner":3,"opened":[{"command":{"type":"Evict","move":"3ec2efaa700c9b3f","namespace":"default","pod":"cache-0","pod_uid":"61d19d6a-680a-518d-8f34-30ef1d71f223","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561187.318,"waivers":{}},"workload":"default/Deployment/cache","controller":{"kind":"ReplicaSet","name":"cache-5d8f7c9b6","uid":"b7c402e2-a8ed-50e1-9c04-888d30ee9f12","group":"apps"},"opened_at":1798561127.318,"gain":100.0,"confidence":1.0,"landings":["home"],"candidates":[{"node":"home","scores":{"ImageLocality":0,"NodeAffinity":200,"NodeResourcesBalancedAllocation":99,"NodeResourcesFit":98,"PodTopologySpread":200,"TaintToleration":300},"good":true},{"node":"away","scores":{"ImageLocality":0,"NodeAffinity":0,"NodeResourcesBalancedAllocation":98,"NodeResourcesFit":97,"PodTopologySpread":200,"TaintToleration":300},"good":false}],"operation":"3ec2efaa700c9b3f","lead":202,"downtime":"--surge would start the replacement first"}],"released":["61d19d6a-680a-518d-8f34-30ef1d71f223"],"started":[{"id":"3ec2efaa700c9b3f","goal":"it prefers kubernetes.io/hostname=home","origin":{"strategy":"RemovePodsViolatingNodeAffinity","trigger":[{"seq":53,"at":1798561127.2963448,"about":"source","what":"pod default/api-0 on away is gone"},{"seq":54,"at":1798561127.2963448,"about":"destination","what":"pod default/api-0-new on home is Ready"}]},"steps":[{"type":"EvictPod","namespace":"default","pod":"cache-0","pod_uid":"61d19d6a-680a-518d-8f34-30ef1d71f223","to":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home"}]}],"steps":[{"operation":"3ec2efaa700c9b3f","step":0,"state":"begun","command":{"type":"Evict","move":"3ec2efaa700c9b3f","namespace":"default","pod":"cache-0","pod_uid":"61d19d6a-680a-518d-8f34-30ef1d71f223","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561187.318,"waivers":{}}}],"consequences":{"evictions":{"3ec2efaa700c9b3f":{"at":1798561127.318,"namespace":"default","node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default"}},"owner_specs":{"3ec2efaa700c9b3f":[[1,"1"],[1,"1"]]}}}}','e63911e4fa90199e4db1c02f9c3bf31813911b9d55190f0dea1a3d5135b1abb7');
INSERT INTO "journal" VALUES('prod',58,1798561128.154,'Paused','{"at":1798561128.154,"change":{"type":"Paused","by":"on-call","why":"a drill","id":"d83dd08e","at":1798561127.3468056}}','3f91908a9ebdff3e5a245e7049959fef182f2a6e807d605632e446e1fe47153a');
INSERT INTO "journal" VALUES('prod',59,1798561128.159,'Round','{"at":1798561128.159,"change":{"type":"Round","planner":3,"held":[{"uid":"cd783f5f-7443-5088-9920-cc64b172eea2","namespace":"default","pod":"web-0","node":"away","workload":"default/Deployment/web","strategy":"RemovePodsViolatingNodeAffinity","reason":"paused","detail":"it prefers kubernetes.io/hostname=home; roost would evict it, but on-call paused roost (a drill). That would leave no Ready replica: --surge would start the replacement first","to":"home","blocker":{"reason":"paused","cause":"paused-at-hub","terms":["on-call"," (a drill)"]},"downtime":true}],"consequences":{}}}','df04585c4874522d9dfb3d299d829619025281306494b63e909d087ed8061d8c');
INSERT INTO "journal" VALUES('prod',60,1.79856112817255926134e+09,'Outcome','{"at":1798561128.1725593,"change":{"type":"Outcome","move":"3ec2efaa700c9b3f","result":"evicted"}}','ed1678826b12d7411edd0522f49fb6fc5c2b769db7542096a86092339be582c3');
INSERT INTO "journal" VALUES('prod',63,1798561128.183,'Round','{"at":1798561128.183,"change":{"type":"Round","planner":3,"transitions":[{"move":"3ec2efaa700c9b3f","state":"evicted"}],"consequences":{"evictions":{"3ec2efaa700c9b3f":{"at":1798561129.183,"namespace":"default","node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default"}}}}}','3c4c97a1b6ce6134deccc5a505f9aead454aa72b4815f357be4949ae2dc81003');
INSERT INTO "journal" VALUES('prod',64,1798561128.191,'Round','{"at":1798561128.191,"change":{"type":"Round","planner":3,"transitions":[{"move":"3ec2efaa700c9b3f","state":"missed","detail":"the replacement landed on away, which is no better. home was still ahead in roost''s model, so either a change came and went or the scheduler is configured otherwise (see --scheduler-config)","node":"away","replacement":"cache-0-new"}],"ended":[{"operation":"3ec2efaa700c9b3f","failure":"move 3ec2efaa700c9b3f ended missed"}],"consequences":{"failures":{"default/Deployment/cache":{"until":1798561428.191,"count":1,"reason":"back-off","detail":"its last move ended missed: the replacement landed on away, which is no better. home was still ahead in roost''s model, so either a change came and went or the scheduler is configured otherwise (see --scheduler-config)"}},"breaker":{"failed":["default/Deployment/cache"],"namespaces":{"default":{"failed":["default/Deployment/cache"]}}}}}}','ec9d84f6ada58f3ac49bbeb94f0598aa683264f0764a169f90d971867ba45793');
INSERT INTO "journal" VALUES('prod',65,1798561128.198,'Round','{"at":1798561128.198,"change":{"type":"Round","planner":3,"held":[{"uid":"61d19d6a-680a-518d-8f34-30ef1d71f223-new","namespace":"default","pod":"cache-0-new","node":"away","workload":"default/Deployment/cache","strategy":"RemovePodsViolatingNodeAffinity","reason":"back-off","detail":"it prefers kubernetes.io/hostname=home, but its last move ended missed: the replacement landed on away, which is no better. home was still ahead in roost''s model, so either a change came and went or the scheduler is configured otherwise (see --scheduler-config)","blocker":{"reason":"back-off","cause":"backing-off","terms":["its last move ended missed: the replacement landed on away, which is no better. home was still ahead in roost''s model, so either a change came and went or the scheduler is configured otherwise (see --scheduler-config)"]}}],"consequences":{}}}','d6a1f0cc92a6cbf167fe82749188d43dca58636f75fdc86468070ba2895517d7');
INSERT INTO "journal" VALUES('prod',66,1798561129.166,'Resumed','{"at":1798561129.166,"change":{"type":"Resumed","by":"on-call","pauses":["d83dd08e"]}}','cb636ac4a0e8fddf1bab6cc212122521ac9cdd5795bc243773ce0cef7488f2d3');
INSERT INTO "journal" VALUES('prod',67,1798561129.174,'Round','{"at":1798561129.174,"change":{"type":"Round","planner":3,"opened":[{"command":{"type":"Evict","move":"b24d221429be7e34","namespace":"default","pod":"web-0","pod_uid":"cd783f5f-7443-5088-9920-cc64b172eea2","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561189.174,"waivers":{}},"workload":"default/Deployment/web","controller":{"kind":"ReplicaSet","name":"web-5d8f7c9b6","uid":"800c5d91-e451-5558-97c8-5a6285d3baba","group":"apps"},"opened_at":1798561129.174,"gain":100.0,"confidence":1.0,"landings":["home"],"candidates":[{"node":"home","scores":{"ImageLocality":0,"NodeAffinity":200,"NodeResourcesBalancedAllocation":99,"NodeResourcesFit":98,"PodTopologySpread":200,"TaintToleration":300},"good":true},{"node":"away","scores":{"ImageLocality":0,"NodeAffinity":0,"NodeResourcesBalancedAllocation":98,"NodeResourcesFit":97,"PodTopologySpread":200,"TaintToleration":300},"good":false}],"operation":"b24d221429be7e34","lead":202,"downtime":"--surge would start the replacement first"}],"released":["cd783f5f-7443-5088-9920-cc64b172eea2"],"started":[{"id":"b24d221429be7e34","goal":"it prefers kubernetes.io/hostname=home","origin":{"strategy":"RemovePodsViolatingNodeAffinity","trigger":[{"seq":66,"at":1798561129.166,"about":"mode","what":"on-call resumed the cluster"}]},"steps":[{"type":"EvictPod","namespace":"default","pod":"web-0","pod_uid":"cd783f5f-7443-5088-9920-cc64b172eea2","to":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home"}]}],"steps":[{"operation":"b24d221429be7e34","step":0,"state":"begun","command":{"type":"Evict","move":"b24d221429be7e34","namespace":"default","pod":"web-0","pod_uid":"cd783f5f-7443-5088-9920-cc64b172eea2","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561189.174,"waivers":{}}}],"consequences":{"evictions":{"b24d221429be7e34":{"at":1798561129.174,"namespace":"default","node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default"}},"owner_specs":{"b24d221429be7e34":[[1,"1"],[1,"1"]]}}}}','b41e4754ffb4e078086a997f0007b6b9915aabe6c28edf220988acf6581c4557');
CREATE TABLE moves (
	cluster TEXT NOT NULL, 
	id TEXT NOT NULL, 
	namespace TEXT NOT NULL, 
	pod TEXT NOT NULL, 
	pod_uid TEXT NOT NULL, 
	workload TEXT NOT NULL, 
	strategy TEXT NOT NULL, 
	from_node TEXT, 
	to_node TEXT, 
	state TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	landed_node TEXT, 
	replacement TEXT, 
	opened_at DOUBLE NOT NULL, 
	evicted_at DOUBLE, 
	ended_at DOUBLE, 
	round_seq BIGINT NOT NULL, 
	outcome_seq BIGINT, 
	changed_seq BIGINT NOT NULL, 
	move TEXT NOT NULL, operation TEXT, surge BOOLEAN, released_at DOUBLE, downtime TEXT, decided_by TEXT, 
	PRIMARY KEY (cluster, id)
);
INSERT INTO "moves" VALUES('prod','cfcc1a3880d4e6d9','default','api-0','d30e40de-319a-54ff-88db-b2e87ddeac06','default/Deployment/api','RemovePodsViolatingNodeAffinity','away','home','landed','api-0-new is Ready on home','home','api-0-new',1798561127.252,1798561127.304,1798561127.312,51,52,56,'{"command":{"type":"Evict","move":"cfcc1a3880d4e6d9","namespace":"default","pod":"api-0","pod_uid":"d30e40de-319a-54ff-88db-b2e87ddeac06","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561187.252,"waivers":{}},"workload":"default/Deployment/api","controller":{"kind":"ReplicaSet","name":"api-5d8f7c9b6","uid":"2c167311-3ff5-5a79-a400-d2fe4120a2c2","group":"apps"},"opened_at":1798561127.252,"gain":100.0,"confidence":1.0,"landings":["home"],"candidates":[{"node":"home","scores":{"ImageLocality":0,"NodeAffinity":200,"NodeResourcesBalancedAllocation":99,"NodeResourcesFit":98,"PodTopologySpread":200,"TaintToleration":300},"good":true},{"node":"away","scores":{"ImageLocality":0,"NodeAffinity":0,"NodeResourcesBalancedAllocation":98,"NodeResourcesFit":96,"PodTopologySpread":200,"TaintToleration":300},"good":false}],"operation":"cfcc1a3880d4e6d9","lead":203,"downtime":"--surge would start the replacement first"}','cfcc1a3880d4e6d9',NULL,NULL,'--surge would start the replacement first',NULL);
INSERT INTO "moves" VALUES('prod','3ec2efaa700c9b3f','default','cache-0','61d19d6a-680a-518d-8f34-30ef1d71f223','default/Deployment/cache','RemovePodsViolatingNodeAffinity','away','home','missed','the replacement landed on away, which is no better. home was still ahead in roost''s model, so either a change came and went or the scheduler is configured otherwise (see --scheduler-config)','away','cache-0-new',1798561127.318,1798561128.183,1798561128.191,57,60,64,'{"command":{"type":"Evict","move":"3ec2efaa700c9b3f","namespace":"default","pod":"cache-0","pod_uid":"61d19d6a-680a-518d-8f34-30ef1d71f223","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561187.318,"waivers":{}},"workload":"default/Deployment/cache","controller":{"kind":"ReplicaSet","name":"cache-5d8f7c9b6","uid":"b7c402e2-a8ed-50e1-9c04-888d30ee9f12","group":"apps"},"opened_at":1798561127.318,"gain":100.0,"confidence":1.0,"landings":["home"],"candidates":[{"node":"home","scores":{"ImageLocality":0,"NodeAffinity":200,"NodeResourcesBalancedAllocation":99,"NodeResourcesFit":98,"PodTopologySpread":200,"TaintToleration":300},"good":true},{"node":"away","scores":{"ImageLocality":0,"NodeAffinity":0,"NodeResourcesBalancedAllocation":98,"NodeResourcesFit":97,"PodTopologySpread":200,"TaintToleration":300},"good":false}],"operation":"3ec2efaa700c9b3f","lead":202,"downtime":"--surge would start the replacement first"}','3ec2efaa700c9b3f',NULL,NULL,'--surge would start the replacement first',NULL);
INSERT INTO "moves" VALUES('prod','b24d221429be7e34','default','web-0','cd783f5f-7443-5088-9920-cc64b172eea2','default/Deployment/web','RemovePodsViolatingNodeAffinity','away','home','planned','it prefers kubernetes.io/hostname=home',NULL,NULL,1798561129.174,NULL,NULL,67,NULL,67,'{"command":{"type":"Evict","move":"b24d221429be7e34","namespace":"default","pod":"web-0","pod_uid":"cd783f5f-7443-5088-9920-cc64b172eea2","from_node":"away","to_node":"home","strategy":"RemovePodsViolatingNodeAffinity","profile":"default","why":"it prefers kubernetes.io/hostname=home","expires_at":1798561189.174,"waivers":{}},"workload":"default/Deployment/web","controller":{"kind":"ReplicaSet","name":"web-5d8f7c9b6","uid":"800c5d91-e451-5558-97c8-5a6285d3baba","group":"apps"},"opened_at":1798561129.174,"gain":100.0,"confidence":1.0,"landings":["home"],"candidates":[{"node":"home","scores":{"ImageLocality":0,"NodeAffinity":200,"NodeResourcesBalancedAllocation":99,"NodeResourcesFit":98,"PodTopologySpread":200,"TaintToleration":300},"good":true},{"node":"away","scores":{"ImageLocality":0,"NodeAffinity":0,"NodeResourcesBalancedAllocation":98,"NodeResourcesFit":97,"PodTopologySpread":200,"TaintToleration":300},"good":false}],"operation":"b24d221429be7e34","lead":202,"downtime":"--surge would start the replacement first"}','b24d221429be7e34',NULL,NULL,'--surge would start the replacement first',NULL);
CREATE TABLE nodes (
	cluster TEXT NOT NULL, 
	name TEXT NOT NULL, 
	zone TEXT, 
	ready BOOLEAN NOT NULL, 
	cordoned BOOLEAN NOT NULL, 
	labels TEXT NOT NULL, mark TEXT, 
	PRIMARY KEY (cluster, name)
);
INSERT INTO "nodes" VALUES('prod','home',NULL,1,0,'{"kubernetes.io/hostname":"home"}',NULL);
INSERT INTO "nodes" VALUES('prod','away',NULL,1,0,'{"kubernetes.io/hostname":"away"}',NULL);
CREATE TABLE operations (
	cluster TEXT NOT NULL, 
	id TEXT NOT NULL, 
	strategy TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	goal TEXT NOT NULL, 
	nodes TEXT NOT NULL, 
	state TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	planned_moves INTEGER NOT NULL, 
	opened_at DOUBLE NOT NULL, 
	ended_at DOUBLE, 
	round_seq BIGINT NOT NULL, 
	changed_seq BIGINT NOT NULL, 
	refusal TEXT, 
	operation TEXT NOT NULL, decided_by TEXT, 
	PRIMARY KEY (cluster, id)
);
CREATE TABLE orders (
	cluster TEXT NOT NULL, 
	id TEXT NOT NULL, 
	namespace TEXT NOT NULL, 
	pod_uid TEXT NOT NULL, 
	state TEXT NOT NULL, 
	refusal TEXT, 
	ordered_at DOUBLE NOT NULL, 
	ended_at DOUBLE, 
	round_seq BIGINT NOT NULL, 
	changed_seq BIGINT NOT NULL, 
	"order" TEXT NOT NULL, 
	PRIMARY KEY (cluster, id)
);
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	cluster TEXT NOT NULL, 
	receiver TEXT, 
	body TEXT NOT NULL, 
	created_wall DOUBLE NOT NULL, 
	due_wall DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL
);
CREATE TABLE placements (
	cluster TEXT NOT NULL, 
	uid TEXT NOT NULL, 
	namespace TEXT NOT NULL, 
	pod TEXT NOT NULL, 
	node TEXT, 
	phase TEXT NOT NULL, 
	ready BOOLEAN NOT NULL, 
	PRIMARY KEY (cluster, uid)
);
INSERT INTO "placements" VALUES('prod','cd783f5f-7443-5088-9920-cc64b172eea2','default','web-0','away','Running',1);
INSERT INTO "placements" VALUES('prod','d30e40de-319a-54ff-88db-b2e87ddeac06-new','default','api-0-new','home','Running',1);
INSERT INTO "placements" VALUES('prod','61d19d6a-680a-518d-8f34-30ef1d71f223-new','default','cache-0-new','away','Running',1);
CREATE TABLE proposals (
	cluster TEXT NOT NULL, 
	id TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	namespace TEXT, 
	names TEXT NOT NULL, 
	state TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	place BIGINT NOT NULL, 
	proposed_at DOUBLE NOT NULL, 
	ended_at DOUBLE, 
	approved_by TEXT, 
	approved_at DOUBLE, 
	approval_reason TEXT, 
	vetoed_by TEXT, 
	vetoed_at DOUBLE, 
	veto_reason TEXT, 
	vetoed_until DOUBLE, 
	lifted_by TEXT, 
	round_seq BIGINT NOT NULL, 
	changed_seq BIGINT NOT NULL, 
	proposal TEXT NOT NULL, 
	PRIMARY KEY (cluster, id)
);
CREATE TABLE requests (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	cluster TEXT, 
	action TEXT NOT NULL, 
	author TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	created_wall DOUBLE NOT NULL
, details TEXT);
INSERT INTO "requests" VALUES(1,'prod','pause','on-call','a drill',1.79856112734680557247e+09,NULL);
INSERT INTO "requests" VALUES(2,'prod','resume','on-call','',1.79856112823159933092e+09,NULL);
CREATE TABLE samples (
	cluster TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	misplaced INTEGER NOT NULL, 
	moving INTEGER NOT NULL, peak_misplaced INTEGER, peak_moving INTEGER, 
	PRIMARY KEY (cluster, at)
);
INSERT INTO "samples" VALUES('prod',1798561080,2,0,3,1);
CREATE TABLE set_aside (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	cluster TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	error TEXT NOT NULL, 
	created_wall DOUBLE NOT NULL
);
CREATE TABLE snapshots (
	cluster TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	hash TEXT NOT NULL, 
	state BLOB NOT NULL, 
	PRIMARY KEY (cluster, seq)
);
INSERT INTO "snapshots" VALUES('prod',50,1798561127.147,'c1eaaa606196a28607dbfd8b2e3bb46f1761cb2bb212dca689733d7d4ada7f10',X'1F8B080000000000040301EE0411FB7801ED564D6FDB3810FD2F3C9BA9A86FF9D66DF7D03D14DDA6D83D04864191435BA82C6A292A6910E4BFEF8C283B4ED3A46E36DD5351C00DA921397CF3E6F1DD3063DD4E7AB68C17EC12DCD0D88E2D2FC42249570BD63683078D63F6E6FCDD7BAB812DD85B093BDB9D83A7BFA16FEDF50E3A1AFC616BFC7D2F7730F45251E8BCE2036D8B1B75FE2FDB8E3BFAF2F5D49B56363B9AB73AFCBE6D0637F61EB3F96DD49BE9B00FAEB1AEF1D7183B0C18F5110F6F940C99CC035AF0C676DED9B60537050D76740AFE1CAD97383E0777D94CC99D7BE9C18C6D587FEEAD931BD8EF1D127DEDBD54DBE97A08466DED67B6BC61CA76A6D98C4ED26134E1AF7B604B86E74EF308D882F51673BBA6AFBDB3A6696140146F5887E860A80623C7964073E3FED3BCCB4744F7121087E1AFC6B67846B721185F1BD37478795A02FF8C8DA3B27837021EE5C0803B4CDC2E0E193DB2D727D9747E604F07BEEB3C384CE375E79BC3E1B72BFCB7600378CA0BAF74C364DFB778CF90CA4E7E5937DDDAB4CD668B941214ABB6A0F1920E836F717C253DCED0688FDBDF6186EA31525D072C11B8F5818C4C9C25E95982F932F8026AC44A1DADFE7D9E3A2C3F4A88CE3352E15D09FBCF4D8798ED493957425E49C2B49535B4D37D3E8F35B80E3C0C678D7DB5B5833F8EC40D65DB5A25BDAC5BAC24B2A11FD9B28CA268C176583A875824699255455226794944D0B8AF10112E7520F5F57A683A24E05264454121117E7924B9AD9D9AE584E4A6C89F9DDCBD6E1F1B0233972ACDAB5C735D1635CF2A91F3B28880572289F3D444A696D4750461108563EECFC05E01E9C6002DA8A9B4542A4018895AF8C1F680AD463567EF3A1C5FCA769CBA89D1422424E17AD904E16282B61ADD8622889347D87E23FDB2D499304AF248C615CFA23AE1755D095EE4A58A8CD2599944B8E193E92B940892B4675C202CFD6F579015D4225315AF010A9E25B1E0323629AF9248E40232559BEF5E41F6CDF32E400B7F20FD7B8A1D08142B911789103C3126E3992C2A2ED328E23A36908A18EBA2E2EF5500B3E0992E4DA1AA3AC76014E8FD03800D3AB7FDBDEAEF5B7ABA7748E4441C37CE8E7DE02629E873AA1E40A39E9F588E02C13DEC7AD47AE05B396CF1068F73FEEE9E0F713FE2FA379046A151994672439A099E6559C9AB429588791E97994E6A599FD2AACF433AF4F80F69C60B201D04E27F47BA2E541AC510735982465501C12B15A5BC44B9492280CA88EF727A9286E761BD17A480F68912F70268EFD5EC67E08D22BF05D9FA6D78CA072F1D1AD3B5346852D63887AF2F76BD6EC8928590D94EA183399F1D08D9325C482663C93EE1DB80E3BB0DEEB9217CA69F0E9E9A6FC28C4E9B8DDDC317EEEEE5A6B76CC9F6A579D8F34B76D7D9282BDF94B07B4D3D4BD8439E84B29FC8C1AFCB4EDE1206324CB3B311C7C64624692C8A222E49F89445CBB93E7DC1C1A6AE3BF4B3A14857301B453A054BB9A373F7A01D7CC02396EC29999CFC1016E996EC41B343674F07A27F9428B470A6ECEE15566429F0F55A5C5CB05C6851E95C72B4639267A2D4BC3449CAB15B8DD08530719C202102D8F89C62B6C138DE99B84537B66DF8B9584DFFAF56ABC5C9CC0802F972BCC0FDEEA9C72C06A7BD01BF5831B1426934E82633BC48D30475BCC417B38A23AE549ED6A2880124E93841FD5338116CD9CB71E26B9F143871A203FBC5898913F480A791069E880A952235069F755DF33A86B2D01AA48AC88212D43FC089D5EDBF03199A08AEEEA0EDEE040000');
INSERT INTO "snapshots" VALUES('prod',55,1798561127.304,'2d4b04994b9485abc8ce7023a9d04df74548ef645d284b4eb9e2e83d9d09db46',X'1F8B080000000000040301BF0840F77801ED59DB6EDB4812FD1582CFA2C3FB45C03E6432B340168BD9D938987D300CA1491625C2145B4336AD1881FF7D4F7553375B51E8AC337B1B04B0C3665FAAAB4E9D3A457FB62BD9AD85B2E7FECCBEA7AEAF656BCF6FBC5910DECEECA6EE159578B6DF5DBFFF599664CFEC1F05AD657B4D8AFF4F9B463EACA9E587BFC81C3F7F166BEA37A2E0A9E38A5F785B6CD4AA5F6533ACF9CDD3A1778DA8D73C2E4BF3F3C7BAEF868D82353F0CE5521FF64B57CBAE560F98DBF798F50187D78530968C0FBCE09D6C55279B863A3DA9974357D0DF07A9049EAFA9BBAFB571D74A28AA86C6ACBF56B2134BDAED6D0C7DAB942856FA7A70462EE59D3DFF6C17B2ADEAE5D0093E8C07D4C386ECB98D73F5381C36B33712B63DF0DB4D27ABBAA11E5EFC6CB7F00EA6965489A161A775C3EED5B8CB0778F79EE087FED75A3638A35DB21BDF5655DDE2F2BC847E1BEA8EC3A2BA817054471575FB81C7D9DEA22FECF551D4ADEAEDCB13DFB78A3A98F1B655F5FEF0C75BFC9BD93D29B60B57FA6C8BCDA6C13D8D296BF16951B78BAAA9972B40CAE3B9C58A4A5CB2C3E4473C6F85C2083FEDFCF60F33C2F11838AE3D4244DD620F46DBBB0AC2AB00F6DAF4898A01913A5AFDD338B45F7E641056C80D994069638BAA283C11A4A95B86149719EFB39FC10F35BC6A3F9B35B397523478532BCB78BBB7EE869CBA9614F557B57CB392BDE2D8FE692535BE01D465ADC1D12B9C4F4BB80880FD5A6815962DD939804A4FBFD9F30059C9C9E925591AC59EE727575E18797E88E15C0E78636F6577D748C1A0DBAE78EE51625823D0DE884DED44655A254596C7D65620FE96677526830C14F47961F2D5F38A66402E736E8DC7A91561471D558B41DA23E096B0905A8DC50462C9CAE239BB858C3B73587AEEB0208ED988F1766B433A4747ED30C0D6CB0EF484CD85B2109ABAB774F0014D0D6E7D48E49E39E4E88031514F6E63C62CD19696D41CD45B5BEAC802EE67D6B6562BCB710CCC4C3A28DA98F41E73F827508C3254C6A03074789CF51BD0DC1CA9533B2EFC88A7C5A09157062E856E494EE065C289C2AA72D2B4CC9DDCA734294B12851B638192583D22ED45F81AB908AB0F0CB45D31362722DBDCB76EC1A0C798F423E014A8D8D873B8BB6766C59E392D8716E61672BD862F8F93961D84379C0F987826E1BE8BDFAA4EAE172D230ACEDF0A2653257703FF167F32A56D40E6FDE238CBD3E44A7B742B6A6641388E9913E90E4FC2F63D73FE6D1CB9E448ECCD95666E13FB1C55E351EFB521CD4ECF3C8FCD4D50B8CEFD11B62F12FCF4B0EDF9799F746F0EB289895967C85EB22000773527CB118D63C6281C4E781CC38636FCC28B93C0F39CA0AA22271249E688D0759DD2AF28F47C57F8858FC9CB4E0EC8502ED94CF95CF95A2A4F9087FAA291B784444086BBEE15F2590B9E924CD2F340836C36F5FFC6D0D02D26F15889C4374C3866D92EA90A091C3272DFAFA1B2FE2A0BD1B09861B638513773DF1D873E90116EFD0F02C71554BE6D1A2C339A2BCBCCBAFDA43FD78078867A02D6FD28C1DF72F9708D528DB268B6D49AE7A3840E19B7085C172E584A6662162F5C954EA9A19F6CF42493611C5FF589C9F1379A5C89A6A747F8FD48BE9CE3D166744130B34BB98596D3FAD371FAA15BA26CCBA1292DF075A77489664100E9CE8A17A5BCEB15C34417AB3D2AE1E03DEE2696AB23EC72B9EB5782F5B211C3CF6B6323726A345680538D56CE1018E1285AC33C45CE4AF42BBCD90B1AB61220DDA9FEDF3185588B530F318D338BCDA053066C0CA1D701DD5E10FA5E92F829ECD3682A17D317EC65BD2E5026ABB6340A6BCE1288B0359FBB731834E31D712D3F2F4DE144831596CFF67B2ECCF7A281F5DCDEE93C6571CF90AA3947F5307D1270395DA11480A93673CF66F9BF22D1280400328E91C31452C1980596C02C04A2AC394D8DC9A324026CAEC74E80F1C31201627F6E7F44EAE1F9B0C14957224AAED11726B339A7595B20E975CFEA4549920671AAF39CB7E0AABF2B82A8BBA61C3E65BFC085B4964DB900E016D496A78599E9318B833064E5DA75351CA8FD3425119C96B636BC8B2C645F6DA8E0A5E8B46D787536FE460046D38C0381AA332DCBB156F0D32B6DF379C174EA9BD7163B6CEC8A1AADEC62AFF4B232160E3C0EE9EAA5A5935641E840D1565E997895EF070C1953B126CD3655EF39432034086581D69CB47E3EBDE4E57AAB57694CBDA02D03A47A6EF5D1BC02D9E82E40A6A4443DBD259C59F9A07B14DEA147B3D25B6AE838077354B53BD30F9F39A61043CFB8CD690551E0B03443E986DB8B12E0AEA2CA49C2307022374D9D2CF35DA728E230F7129F48F807774F9A7DD9DD5BCA5FEC6CACF9AF77353BBB1205533C13AC91665CC871B35D6133ADC48E8731EBECB7018451371DD850182D23F24617425D39405460CF5DE908C220CA9280094C173F1CEF79AC5858D33C2CFAB1053BE2B82F18372AB009C6E999DFDBB883F485FF462E1045186771E99469923B51E6C54E9AB8E4645EE0C761E556B9E02F775F2038F3416D441A3554E8CF43FB5AC81AE252E1E385A87BECD7FBDA7CFC041FA3E6B03E82D377D2700CFC19F3D1A0475E550807323B4326E68193E799E724715AB855514669C0AAE7A2F97B567AF905CCD27FED0A22A3DC8B8ACCC98912270A7CCF117E153A59E07AB1475191575FBD826964FA975F8017BEC0FCF143AFF96AFBA2F6E762049E365667E5E449F477C9AF1B3863C8443F3EEDC3BED96968598CE27BAE8E2F61FEA09B9FFB9DE5D7B9FED35C101C554425C04DF808E9445184AA9314295ACED84FA332C8453E25550F9F229118933D6D72FC459CF10A9E3604F1BB7B3A4F8AD0F5C977444A2558853C272BDC109F0353169B94551EB7F417316D14D221DA2FF0F58E90C6B04FA3B857F0F68ECDBE87BF41F2A67331A5FC3FA0778145DA676C102AD6F9601E2AB7E98777A1799EF3DFDA113FC78909FB440C3E0DFBF416F77FA727BEB9B127B634C6D928A7107BE61BF4A1519DB5F89B89F97173AB7FDFDEA2359C8A0C4390AF870BEC77C2D42FAA017FA0E27106544CECBCD8D5DF05134696BD1E269EEA2483896FFC00FD7FCA1493BF168121F84F84FACB11F385E9E5BEC217B78FFF04FBABDD9C233B02C9BF080000');
INSERT INTO "snapshots" VALUES('prod',59,1798561128.159,'df04585c4874522d9dfb3d299d829619025281306494b63e909d087ed8061d8c',X'1F8B080000000000040301AA0855F77801ED59DB6EDB4812FD15824FBB80DAE15524B5D8874C6616C86211646363F6C1308C26BB2811A6D81A5EEC1886FF7D4F7553374B76E46C32335824016CB1D5CDAEAEAA73EA54FBC12D75BB94BD3B0B26EE2DB55DA51B7776E94FC2E86AE2D655D793C2B3FBEEFCFD07ADC89DB83F4B5AEAE69C7AFE4CAB5ADF2FA9E1877FEA1C3F3FC825752B59F0D471C5477E2D5ED4F4BFEA7A58F2374F87DED5B25AF2B856F6E7CF55D70EAB1ED6FC34A8B9D9EC635BE9B6EAEF31B7EB30EB1336AF0A692D191F78C13BDDF4ADAE6B6ACDA44E0F6D41FF1E742FF17C4EED6D658C3BEF654FE550DBF5E7BD6EE59CD6EFB686BEED7B592CCCF1E08C5CEB1B77F6E016BA29ABF9D04ADE8C07FAFB15B93317FB9A71386CE2AE346CBBE76F57AD2EAB9A3A78F1C16DE01D4C5554CAA166A7B5C3FAABF12D9FE0DD5B821FBA5F2B5D638F66CE6E7C5B965583C3F312FA6DA85A0E4BDF0E84AD5A2AA9DD0C3C4E36163DF3AE0B59357DE7BE3CF17DD3530B33DE367DB5D9FCF10AFF276E473DDB85233DB872B5AA714E6BCA527EBEAE9AEBB2AEE60BA494CF738B05291CB2C5E4473CDFC91E23FCB4F6DB7FEC08C763E0B8760811B5D79B6474FDB3303A0B61AF4B9FA91810A99DD5BF8C439BE53B0661C54A0E1DBB6AB3DB473B8070C26A5737A290758D5DEF16FC2C1DD55678C64ABD221B6273CC908A00419389E715591E96FCC6CD0C7EA8B0897B306BE2CEB5ACF14DD53B364E9D7333E4D436D4537756E9370BDDF59C157F5F68830CA4F8BC3269D5F5D89FE66CD63381DCC465E2F6583667B722C93AFACD9DC5E1C46558FB4996C653DF0F92B3209B865194623CD703BE722D34CCE1792A925639636ABE91AB4A788E6E1C7927EF9DAA73E6BA219333F6F5D1975FAFA8439A5898B0838FEF211ABAE37DF8FCBCCF2792EADEB579D6D3CAE26604C72FC06E6F39827D667966174E3801CE5100B5243C1C0CCFD78309CDD4577EA6A6524C534F8AD84F9548CB3012A147A5AF12BF0C82100B7A8DF563285E158011E658BD05B7CDA913436F4F5C3520A7DDA0853E0206F25CB9338F3F2025B0474EF3A181B9855E2E65B39BDFC645F8865904138F64E477F25CD9EAE575C335023042CE1867AE07FE108F325FACC094DDF52E10D2E4CCF8F44E564C31C0EE23FE19BC1BD81D780CE0B6CE64EAFFE1EE17B8EB5477830C747B536BC9605D13CE564BBC31F835D9BDA9E408C24DC589BE5FF6C77A6A011FABB44CC0CE532CB5A0CF9322F2020A844C4989D8235F64851789344D15804F59E907983C6FF5007C712DE3B2C8C4DE90DACB1AD0A7C99A396A27F0E9796740A351028A2C6479A006166D61BCB4247285493CA6005BCB642342D6802834F293EBC7FB25E4C7BF34AA115779C6FA5ED99F05DE38F4892C6D773F496C57907A5BD75866C54896D9759B49FFA840EC192804AC79A1A14AF4FCFE1C95885D6F5E69C4C08546811E5F117A1E5C30D7CCA45CD55926ECC3BA3BD9E8934C86717CD42726275F697229EB8E1EE1F79DEA7C8C05EBD10590BD4ADF41E41861264437B47372EEF4502B076CDBF64EBF20A785D684A66529E89455DBF59C26A6D86CF2120EDEE4DD89C5662F7BB95C750BC952D2EAC4C3EA56CB9C6A932DC854E4EB1A273044F4B484893D8985EC16F86E0B06588A445D4BE2DF15482C5521028CC9C56A30C0416982C46D91E37E18057E9204292C3439A5AE4F5FB051BDA6C4586CDDD1A83B192B90AF4B76E5DA69104637C462EAB8FE82F76DC6B0BA74DF7371BD9535ACE7EEC7A095B52F2756C54835C3F459C2E97486B200BDB49AF92EABE305C9BA470820C4387F98484A18738D25300BA1501583D59A3C0A1B24CFF92894398BB8CC430BCFDC0B0010CFDB17EC8976164A2F4E6673F6B15B00FAA6A5F3E32449438821463B00C006AEA860ABD0FDB938CA64FC8D53A392B2F2B2563F1CC20967DD2DB16BB23CAE34F60DEAF5B7D508B0B5288BC297619A7A2AA2A9CA38147BE6A567A107FDFA879807FB1654835BA126142250C6A548A22844754A53916581278A621AE57E1210C980E7D95A76D2ECE70E65A8CABDA3DCA8E2FD08BC5C8BB1C6E4D82B7A11A458C79DF1BAF902C3522FABD3DBA0BF39AD465B34B2B0493DA7EA274E3EF4E8144CC7E6D8C66E9CF897B16FFBEB99738136635C088ABF25A7D1B6A5301C8EFB8299733AC9EFF70339EAEC8D6D5D0F8F58705FB939B390BD580CEC39A62106D54EABE96CCC357CB12D3FA6DC2241B632E2E1983C426BC66931467154127B09CE622560D81A2F617BC345469B980ED174442A0D95F252E697177BE183462F8C401BF194E970E296B2607E6776B5FAEC83BD261A6BDBD809AC4918B38E76BF709C998917A21D673923F3DA54425336C052A0CE75DD08A330CE9290D9CB14616CEFFB4C632C6BEEAFBBB187DA21B8678C1B5D77827166E6F7366EAB801192B16B954534CDA64AA834C9459CF95391261E89CC0F8369547A652EF956EB1926B3974D2382A9A6C25C9D6C0A218B8897AA1E2F44D163BFDE56F662107501058725129CBE568763E08F980F991DFB65218527830C0C978722CF335F24D3B4F0CA42C569C8B2E745F3D722A77BFD01ECD2FFED0832A3DC8F8B4CE4448988C3C01732282391859E3FF5292EF2F28B4760C0C26DAF3F002F7C85F97B37A2368182C29F26A1EF8BB02C6311CB241332F23CA18292223F405C0AEE805E8C005F056DE5E4336A722FFA6BF09B735B434EF4E3D356ECAB9D86AEC5CABD4371FC52CE6FCF79E877D65EC79A507B407054112B243745B12FE23846354F8A143E9F0669ACC25CE6A740F5EB3C6D31FE2ACEF8069EB604F1BB7BFAC4AEFEC59C3EBC3138DA231DCBEA35218D613F8DE2BE81B7D76CF63DFC0D92B76D8B2DE57F82C60516199FB141A858C783B9ADDC3F1AE23F6D437C79E99E781F624189720AB16785E3B64B9D34435DDB1F9757E6F7D5155AD45333C312E4612DF8DA8B12BC6F8FA95F55039E92C1E9B71EFF3FD724C88A133B5A76F577C9092BCBBE5D4E3CD54936274E54603F72E271829CE06BF9C85324423FC39FE9A2B2C465BDCA451E509A2845B2F0A6FC1743685676B7673F832F6C2FF705BEB87AFC2F353594CFE48D4809AA080000');
INSERT INTO "snapshots" VALUES('prod',63,1798561128.183,'3c4c97a1b6ce6134deccc5a505f9aead454aa72b4815f357be4949ae2dc81003',X'1F8B080000000000040301F80807F77801ED59DB6EDB4812FD15824FBB80A8F02A925AEC4326330B64B1C8646363F6C1308426BB2811A6D81A5EAC1886FF7D4F75539265C98A9C71660683C0806DB6FA525D75EAD429EADE2E54B3149D3DF547F62D356DA96A7B7AE58D82F07A645765DB91C4B3FDEEE2FD0725C91ED93F0A5AAAFA823AFE9F5695BA5B52CD0FFF56197E7F104B6A5722E7A9C38A8FBC2D36AABB5F54D52FF993A743EF2A512E795C49F3FBC7B26DFA55076B7EE8E55C1FF6B1295553767798DBB698F5098797B930960C0FBCE09DAABB465515357A52ABFA26A7FFF6AA1378BEA0E6B6D4C65D74A2A3A2AFCCFA8B4E35624E9BBD8DA16FBB4EE40B7D3D382353EAC69EDEDBB9AA8B72DE37820FE381EE6E45F6D4C6B97A1C0E1BD92B05DBEEF8D355A38AB2A2165EBCB76B7807532515A2AFD8694DBFF968D8E513BC7B4BF043FB4BA92A9C51CFD98D6F8BA2AC71795E42BFF665C361E99A9E7054430535DB8187D1D6A267F6BA1465DDB5F6E989EFEB8E1A98F1B6EECAEDE10FD7F819D92D756C17AE746F8BD5AAC23D8D294BF17956D6B3A22AE70B40CAE3B9F982242ED960F2039ED7A2C3083F6DFCF63F33C2F1E839AE2D4244CD6C0B46DB1B07E13880BD367DA6BC47A41EADFE6918DA2E7F641056AC44DFB2ABB6A77D34030827ACB655EDE4A2AA70EA7AC1CFC2924D8967AC542B3221D6D70C28F7113411BB6E9E6641C13B6E67F0438943EC8359237BAE44854FCACE32716AAD9B3EA3A6A68EDA71A9DE2C54DB312AFEB9503A3300F179A961D576389FE66CD63381DCC6656477583667B702642DFD6A4FA36064735A7B719A4413CFF3E3B19F4E82304C309EA91E1FD92635F4E5792A402BAD019A6FC4AA745C4BD596588B3BAB6CADB9AA4963C66C1F7E797B492D6062D2841D7CFC0CA7A6359FC3F7E7733E919077B6C159472B93374372FC84DCED0C47B0CF0CCF3C4E27DC00F7C891B5E4B8B8189E67BD0ECDC4935E2A27C29924AE70222F914E5204A113B8547832F60ADF0FB0A053583F84E2450118D21CAB77C96D307566E8CD8DCB1AE4F43868818780813C57F6D4E57F00099C91D1BCAF616EAE964B513FC6B776113E6116C1C42388FC469E2B1AB59CD55C239046C08C76E666E00FF128F3C50A4CD9CE1E2742128FB54FD7A2648A41EE322D2121E04BD8BE258A9F879153AEC4DE4CE3539B1898E09907BDD78A74021FF81E9B9BB07011F91EB8132C787EE0D6AAB9A994E0B4DF50D74E95BCD14CA0F364AB0910849B9253665F400C95D9504724932206CF4FB0D4D04716E7A1EB93EF8884A413B9E43969EE864E922412144269E1F9983C6F548F4CE5AAC805964B444D720F7F20628DBF39AA3032DD75C7C86BAD292499E4E7810A596D4AEC95A1A36B4CE2310902309C38E4DA26B5720534327EDF2F2164FEA350D7582F306BEC0988A9EF0E439FC81480F60781E372926FAB0ACB8CAC4953B36E3BE95F25809E828CC0BF970AFA46CDEF2E50D3D8F57A4B2D2B2E154AFDB045E0BA70C15C3127B33E60C1B14F10EDD9469F65328CE3AB3E3139FE4A930B51B5F400BF3FAAF3C7F8B41A5C00012DD51A72494B3CC769FB664ED65AF595B4C0DB4D67750BB21AA856A86316955651366DC730D1656B8B4B38788BBB33CBD61E7AB9F0B50BC1A2D428CEC33A59898C2A8D16201578DDE4090C713A5AC2C48E9C856817F86C970CB01440DD88EBDF359158F4424E6893F355AF1307CC0CB1DC00E35E10FA5E1CFB092CD49892B3F3176CF5B32E5626B7D6342858CE1508E125BB72E33448AC1B6259765CC9C1FB0631AC53EDF75CA66F4505EBB98FD2D9CA2A9A815572A6EA61FA2CE0741AA32C4079ADA69ECD3A7B41A2EA1002483AC60F13490163665802B3100A5972B21A93078904F05C0C929B51C48201AA7A6A5F2201F1BCDB604FFEB3E43A3999CDD9CFDD1CA9AF9B432F8AE32480ACE26CDF08944D41440D36A5719F0393B19740A0AA4ACE00B919D572BF48FB9810FB130F39259AA684FFB49BCEC906D693369C8B546457AD28E7A5E8686D387534FC85FF07CB8CFFEE0F131B5E7F2C1BFCD4987C5C3DEDBBA653AFAB7B606B5EE4B927822471654813993228F6CC4BC6810B4DFE879807FB165481E5A16B24B0504485138761803A99244E9AFAAE93E7933043488984CFF34C553D6BF67397027080EB35655AE9EF47E0B42AC01A8DF617F457007BCBDDFEA6A104D75327CAF35BBB7F588D42AB37D4039D1456D98DACACEFD0FDE82ED432CDEA30F16F432FFAF7B17589D669588862734B56AD4C9BA4AB09DE814CADF3CBCD7E8F93A1E2DF9876FCF08A39F7CADB3B3BA273163D7B8E0951E7E3AE7DB6B6E66AE6DA15425DF801909DA0B93F26D4D06E322C86280E9A660FE02C9B7C4E5BED251CAF5951AB24DDF5EA2E4F2681946EC24C77B2BF3F685E831004164D989847762172AE34CCF346297E30AFBE862A3B74379B728059473B7A384ECFC48678C5C0C24A6495AEC9BA80812F41E29B0A16844194C601F3A8960338DEF398505960DDCDDAA12F7C44B5CF1837B8EE0CE3F4CC6F6DDC4E8B232443272EF270924EA423933873A2D49B3849EC92937A813F090BB7C804BFA97B86C9CC0BB42183A9A25CBF0EDA96649633A7EA2F2F44F965BFDE96E66527EA02EA168B35387DA35387C01F311F823FF28A5C38AEF053305C163859967A4E3C4972B7C86594042CC04E9ABF915BEDCB2F6096FEB62B8894322FCA5327238A9D28F03D47F845E8A481EB4D3C8AF2ACF8E2153861E1B6975F8017BEC0FCBDB7BC06407EEE4DE2C0F39CA02822271271EA88D0751DE917147A3EE292732F763202FC7A6B276C9FD1B57BD1DF24BFBEB731E44C3F3E6D0ABFDA69E89F8CF03C94E9A730BFBBE7A1DF59051E6B87CD05C1517924016E0A23CF89A208D53CCE13F87CE227910C32919D93AA5FE76993E32FE28C57F0B42188DFDDD367BE5F3889E9C3771747BBB563A8DE10D210F6F328EE15BCBD61B36FE16F90BC69A04C29FF13B450B048FB8C0D42C53A1ECC5DE5FEDE9AFF695BF3AB2BFBEC5E14C5C57C1FA13BD311449F1190BBBE7954F755657E5D5DEBBFD7D76855CF458821CAC39AF0B5AF6EB0DF1E63BFA8163C2585F3DFC3FC755EDC001D6776B6EC6A48ADD7C7849167AF8789A77AC960E24C25F61D130F236082BF28085D494EE0A5F80A322C0A7C7D203327F32989A52491BB13C311F8FE00DFBE6EF9C2F4745FE08BEB87FF037403D71695BD19D8F8080000');
CREATE TABLE weights (
	cluster TEXT NOT NULL, 
	after_seq BIGINT NOT NULL, 
	last_seq BIGINT NOT NULL, 
	bytes BIGINT NOT NULL, 
	PRIMARY KEY (cluster, after_seq)
);
CREATE INDEX moves_by_change ON moves (cluster, changed_seq);
CREATE INDEX moves_by_state ON moves (state);
CREATE INDEX moves_by_time ON moves (cluster, opened_at);
CREATE INDEX outbox_by_receiver ON outbox (receiver, cluster);
CREATE INDEX moves_by_operation ON moves (cluster, operation);
CREATE INDEX operations_by_time ON operations (cluster, opened_at);
CREATE INDEX operations_by_end ON operations (cluster, ended_at);
CREATE INDEX proposals_by_end ON proposals (cluster, ended_at);
CREATE INDEX proposals_by_veto ON proposals (cluster, vetoed_until);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',3);
INSERT INTO "sqlite_sequence" VALUES('requests',2);
COMMIT;
