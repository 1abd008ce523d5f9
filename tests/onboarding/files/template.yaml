AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Stage: {Type: String, Default: dev}
  Image: {Type: String}
Mappings:
  Stages:
    dev: {Visibility: 45}
    prod: {Visibility: "300"}
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
  IsNotProd: !Not [!Condition IsProd]
Resources:
  DeadLetters:
    Type: AWS::SQS::Queue
    Properties: {FifoQueue: true}
  Orders:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${Stage}-orders.fifo
      FifoQueue: true
      VisibilityTimeout: !FindInMap [Stages, !Ref Stage, Visibility]
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 3}
  Scratch:
    Type: AWS::S3::Bucket
    Condition: IsNotProd
  Results:
    Type: AWS::DynamoDB::Table
    Properties:
      KeySchema: [{AttributeName: order, KeyType: HASH}, {AttributeName: at, KeyType: RANGE}]
      AttributeDefinitions: [{AttributeName: order, AttributeType: S}, {AttributeName: at, AttributeType: N}]
  QueueParameter:
    Type: AWS::SSM::Parameter
    Properties: {Name: /orders/queue, Type: String, Value: !Ref Orders}
  Database:
    Type: AWS::RDS::DBInstance
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Name: worker
          Image: !Ref Image
          StopTimeout: !If [IsProd, 115, !Ref AWS::NoValue]
          Command: [sh, -c, !Sub "python worker.py --stage ${Stage} --home ${!HOME}"]
          Environment:
            - {Name: TABLE, Value: !Ref Results}
            - {Name: DB_HOST, Value: !GetAtt Database.Endpoint.Address}
            - !If [IsProd, {Name: PAGE, Value: true}, !Ref AWS::NoValue]
            - {Name: SHARD, Value: !Select [1, !Split [",", "a,b,c"]]}
          Secrets:
            - {Name: INBOX, ValueFrom: !Ref QueueParameter}
  Service:
    Type: AWS::ECS::Service
    Properties:
      ServiceName: !Join ["-", [!Ref Stage, orders]]
      Cluster: shop
      TaskDefinition: !Ref Task
      CapacityProviderStrategy: [{CapacityProvider: FARGATE_SPOT}]
  Target:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Properties: {MinCapacity: 1, MaxCapacity: 9, ResourceId: !Sub "service/shop/${Service.Name}"}
  Tracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Properties: {PolicyType: PredictiveScaling, ScalingTargetId: !Ref Target}
  Busy:
    Type: AWS::CloudWatch::Alarm
    Properties:
      {Namespace: AWS/RDS, MetricName: CPUUtilization, Statistic: Average, Period: 60, EvaluationPeriods: 1,
       Threshold: 80, ComparisonOperator: GreaterThanThreshold}
