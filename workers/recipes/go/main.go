// A worker on the AWS SDK for Go v2. The signal ends the loop, and cancels no call.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

func store(body string) error {
	var job struct{ ID string }
	if err := json.Unmarshal([]byte(body), &job); err != nil {
		return err
	}
	time.Sleep(300 * time.Millisecond)
	fmt.Println("stored", job.ID)
	return nil
}

func main() {
	stopping, release := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer release()
	// Calls get a context of their own. With `stopping`, SIGTERM would abandon the poll and cancel the delete.
	calls := context.Background()

	settings, err := config.LoadDefaultConfig(calls)
	if err != nil {
		log.Fatal(err)
	}
	client := sqs.NewFromConfig(settings, func(options *sqs.Options) {
		// Older releases of the SDK do not read this variable themselves.
		if endpoint := os.Getenv("AWS_ENDPOINT_URL"); endpoint != "" {
			options.EndpointResolver = sqs.EndpointResolverFromURL(endpoint)
		}
	})
	queue := os.Getenv("QUEUE_URL")

	for stopping.Err() == nil {
		reply, err := client.ReceiveMessage(calls, &sqs.ReceiveMessageInput{QueueUrl: &queue, WaitTimeSeconds: 5})
		if err != nil {
			log.Print(err)
			time.Sleep(time.Second)
			continue
		}
		for _, message := range reply.Messages {
			if err = store(*message.Body); err == nil {
				_, err = client.DeleteMessage(calls, &sqs.DeleteMessageInput{QueueUrl: &queue, ReceiptHandle: message.ReceiptHandle})
			}
			if err != nil {
				log.Print(err)
			}
		}
	}
}
