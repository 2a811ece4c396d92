AWSTemplateFormatVersion: "2010-09-09"
Description: The private network, bucket and roles for gpu.yaml. Name the stack after the cluster.

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    # Studies outlive the stack.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          # A worker lost in the middle of a write leaves hidden parts.
          - Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}
  OnlyOverTls:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: {Ref: Bucket}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [{Fn::GetAtt: [Bucket, Arn]}, {Fn::Sub: "${Bucket.Arn}/*"}]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  WriteStudies:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Without listing, S3 answers "denied" for a file that is merely absent.
          - Effect: Allow
            Action: [s3:ListBucket, s3:GetBucketLocation]
            Resource: {Fn::GetAtt: [Bucket, Arn]}
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: {Fn::Sub: "${Bucket.Arn}/runs/*"}
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}
      ManagedPolicyArns: [{Ref: WriteStudies}]
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}
      ManagedPolicyArns:
        - {Ref: WriteStudies}
        - {Fn::Sub: "arn:${AWS::Partition}:iam::aws:policy/AmazonSSMManagedInstanceCore"}
      Policies:
        - PolicyName: ReadDatasetsAndScale
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
                Resource: {Fn::Sub: "${Bucket.Arn}/datasets/*"}
              - Effect: Allow
                Action: ec2:Describe*
                Resource: "*"
              - Effect: Allow
                Action: ec2:RunInstances
                Resource: "*"
                Condition:
                  ArnEqualsIfExists:
                    ec2:Vpc:
                      Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:vpc/${Vpc}
              - Effect: Allow
                Action: ec2:CreateTags
                Resource: "*"
                Condition: {StringEquals: {ec2:CreateAction: RunInstances}}
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: "*"
                Condition:
                  StringEquals: {ec2:ResourceTag/ray-cluster-name: {Ref: AWS::StackName}}
              - Effect: Allow
                Action: iam:PassRole
                Resource: {Fn::GetAtt: [WorkerRole, Arn]}
              # An account's first spot request creates this role.
              - Effect: Allow
                Action: iam:CreateServiceLinkedRole
                Resource: "*"
                Condition: {StringEquals: {iam:AWSServiceName: spot.amazonaws.com}}
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: {Fn::Sub: "${AWS::StackName}-head"}
      Roles: [{Ref: HeadRole}]
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: {Fn::Sub: "${AWS::StackName}-worker"}
      Roles: [{Ref: WorkerRole}]

  Vpc:
    Type: AWS::EC2::VPC
    Properties: {CidrBlock: 10.77.0.0/16, EnableDnsSupport: true, EnableDnsHostnames: true}
  Nodes:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Ray nodes, reachable only from each other
      VpcId: {Ref: Vpc}
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: {GroupId: {Ref: Nodes}, SourceSecurityGroupId: {Ref: Nodes}, IpProtocol: "-1"}

  # Two zones, so that spot capacity has two pools.
  SubnetA:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: {Ref: Vpc}
      CidrBlock: 10.77.16.0/20
      AvailabilityZone: {Fn::Select: [0, {Fn::GetAZs: ""}]}
  SubnetB:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: {Ref: Vpc}
      CidrBlock: 10.77.32.0/20
      AvailabilityZone: {Fn::Select: [1, {Fn::GetAZs: ""}]}
  PrivateRoutes:
    Type: AWS::EC2::RouteTable
    Properties: {VpcId: {Ref: Vpc}}
  RoutesA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {SubnetId: {Ref: SubnetA}, RouteTableId: {Ref: PrivateRoutes}}
  RoutesB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {SubnetId: {Ref: SubnetB}, RouteTableId: {Ref: PrivateRoutes}}
  ToS3:
    Type: AWS::EC2::VPCEndpoint
    Properties:
      VpcId: {Ref: Vpc}
      ServiceName: {Fn::Sub: "com.amazonaws.${AWS::Region}.s3"}
      RouteTableIds: [{Ref: PrivateRoutes}]
  # Outbound only, for packages and AWS's own APIs.
  ToNat:
    Type: AWS::EC2::Route
    Properties:
      RouteTableId: {Ref: PrivateRoutes}
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: {Ref: Nat}

  Gateway:
    Type: AWS::EC2::InternetGateway
  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: {VpcId: {Ref: Vpc}, InternetGatewayId: {Ref: Gateway}}
  NatSubnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: {Ref: Vpc}
      CidrBlock: 10.77.0.0/28
      AvailabilityZone: {Fn::Select: [0, {Fn::GetAZs: ""}]}
  NatRoutes:
    Type: AWS::EC2::RouteTable
    Properties: {VpcId: {Ref: Vpc}}
  RoutesNat:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {SubnetId: {Ref: NatSubnet}, RouteTableId: {Ref: NatRoutes}}
  ToInternet:
    Type: AWS::EC2::Route
    DependsOn: GatewayAttachment
    Properties:
      RouteTableId: {Ref: NatRoutes}
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: {Ref: Gateway}
  NatAddress:
    Type: AWS::EC2::EIP
    DependsOn: GatewayAttachment
    Properties: {Domain: vpc}
  Nat:
    Type: AWS::EC2::NatGateway
    Properties: {SubnetId: {Ref: NatSubnet}, AllocationId: {Fn::GetAtt: [NatAddress, AllocationId]}}

Outputs:
  Bucket:
    Value: {Ref: Bucket}
  Subnets:
    Value: {Fn::Sub: "[${SubnetA}, ${SubnetB}]"}
  SecurityGroup:
    Value: {Ref: Nodes}
