// In the shape of fterrag/simple-sqsd: several loops each take ten messages, post them to an app one by one, and then
// delete those that it accepted in one batch. After SIGTERM each loop ends with its current round.
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

func isAccepted(body string) bool {
	reply, err := http.Post(os.Getenv("APP_URL"), "application/json", strings.NewReader(body))
	if err != nil {
		fmt.Println("the app did not answer:", err)
		return false
	}
	reply.Body.Close()
	return reply.StatusCode < 300
}

func round(client *sqs.Client, queue *string) error {
	batch, err := client.ReceiveMessage(context.Background(),
		&sqs.ReceiveMessageInput{QueueUrl: queue, MaxNumberOfMessages: 10, WaitTimeSeconds: 10})
	if err != nil {
		return err
	}
	finished := sqs.DeleteMessageBatchInput{QueueUrl: queue}
	for _, message := range batch.Messages {
		if isAccepted(*message.Body) {
			entry := types.DeleteMessageBatchRequestEntry{Id: message.MessageId, ReceiptHandle: message.ReceiptHandle}
			finished.Entries = append(finished.Entries, entry)
		}
	}
	if len(finished.Entries) > 0 {
		_, err = client.DeleteMessageBatch(context.Background(), &finished)
	}
	return err
}

func main() {
	stop, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	queue := os.Getenv("QUEUE_URL")
	client := sqs.New(sqs.Options{Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("a", "b", "")})
	var loops sync.WaitGroup
	for range [3]int{} {
		loops.Add(1)
		go func() {
			defer loops.Done()
			for stop.Err() == nil {
				if err := round(client, &queue); err != nil {
					fmt.Println("SQS failed:", err)
				}
			}
		}()
	}
	loops.Wait()
}
