<?php

declare(strict_types=1);

namespace Talario\Tests\Sdk;

use Symfony\AI\Agent\Agent;
use Symfony\AI\Agent\Toolbox\Toolbox;
use Symfony\AI\Agent\Toolbox\ToolFactory\MemoryToolFactory;
use Symfony\AI\Platform\Event\InvocationEvent;
use Symfony\AI\Platform\EventListener\StringToMessageBagListener;
use Symfony\AI\Platform\Exception\ModelNotFoundException;
use Symfony\AI\Platform\Message\Content\Audio;
use Symfony\AI\Platform\Message\Content\ImageUrl;
use Symfony\AI\Platform\Message\Content\Text;
use Symfony\AI\Platform\Message\Message;
use Symfony\AI\Platform\Message\MessageBag;
use Symfony\AI\Platform\Platform;
use Symfony\AI\Platform\StructuredOutput\PlatformSubscriber;
use Symfony\AI\Store\Document\Metadata;
use Symfony\AI\Store\Document\TextDocument;
use Symfony\AI\Store\Document\Vectorizer;
use Symfony\AI\Store\Reranker\Reranker;
use Symfony\AI\Store\Retriever;
use Symfony\Component\EventDispatcher\EventDispatcher;
use Talario\Exception\ArgumentException;
use Talario\Pretrained;
use Talario\Symfony\Factory;
use Talario\Tests\Saved\StoreCase;

/** Through the SDK's own agent, vectorizer, retriever and reranker, with the listeners that its bundle adds. */
final class SymfonyAiTest extends StoreCase
{
    private Platform $platform;
    private array $entries;

    protected function setUp(): void
    {
        parent::setUp();
        class_exists(Platform::class) || self::markTestSkipped('symfony/ai is not installed');
        $events = new EventDispatcher();
        $events->addSubscriber(new PlatformSubscriber());
        $events->addListener(InvocationEvent::class, new StringToMessageBagListener());
        $this->entries = Models::entries($this->dir);
        $this->platform = Factory::createPlatform($this->entries, $events);
    }

    private static function ask(mixed ...$content): MessageBag
    {
        return new MessageBag(Message::forSystem('Be brief.'), Message::ofUser('Rain?', ...$content));
    }

    public function testAReplyHasItsTokensAndItsReason(): void
    {
        $result = $this->platform->invoke('thinker', self::ask());
        self::assertSame(['Stay home', 'It rains a lot.'], [
            $result->asText(),
            $result->getResult()->getContent()[0]->getContent(),
        ]);
        self::assertSame([6, 'stop'], [
            $result->getMetadata()['token_usage']->getCompletionTokens(),
            (string) $result->getMetadata()['finish_reason'],
        ]);
        $result = $this->platform->invoke('thinker?max_tokens=1', 'Rain?', ['enable_thinking' => false]);
        self::assertSame(['Stay', 'length'], [$result->asText(), (string) $result->getMetadata()['finish_reason']]);
    }

    public function testAStreamHasTheSdksDeltas(): void
    {
        $result = $this->platform->invoke('thinker', self::ask(), ['stream' => true]);
        $deltas = iterator_to_array($result->asStream(), false);
        self::assertSame(
            ['ThinkingDelta', 'ThinkingDelta', 'ThinkingComplete', 'TextDelta', 'TextDelta'],
            array_map(static fn($delta) => (new \ReflectionClass($delta))->getShortName(), $deltas),
        );
        self::assertSame(['It rains a lot.', ' home'], [$deltas[2]->getThinking(), $deltas[4]->getText()]);
        self::assertSame([6, 'stop'], [
            $result->getMetadata()['token_usage']->getCompletionTokens(),
            (string) $result->getMetadata()['finish_reason'],
        ]);
    }

    public function testStructuredOutputIsAnArrayOrAnObject(): void
    {
        $schema = ['type' => 'object', 'properties' => ['days' => ['enum' => [1, 2]]], 'required' => ['days']];
        $format = [
            'type' => 'json_schema',
            'json_schema' => ['name' => 'Delay', 'schema' => $schema, 'strict' => true],
        ];
        $array = $this->platform->invoke('noise', self::ask(), [
            'response_format' => $format,
        ])->getResult()->getContent();
        self::assertContains($array, [['days' => 1], ['days' => 2]]);
        $ticket = $this->platform->invoke('noise', self::ask(), ['response_format' => Ticket::class])->asObject();
        self::assertIsBool($ticket->isUrgent);
    }

    public function testAnAgentCallsAToolAndReadsItsResult(): void
    {
        $weather = new class {
            public function __invoke(string $city): string
            {
                return $city === 'Oslo' ? 'rain' : 'sun';
            }
        };
        $toolbox = new Toolbox(
            [$weather],
            (new MemoryToolFactory())->addTool($weather, 'weather', 'The weather in a city'),
        );
        $agent = new Agent($this->platform, 'caller', toolbox: $toolbox);
        self::assertSame('Wet', $agent->call(self::ask())->getContent());
        $result = $agent->call(self::ask(), ['stream' => true]);
        self::assertSame('Wet', implode('', iterator_to_array($result->getContent(), false)));
        self::assertSame([4, 'stop'], [
            $result->getMetadata()['token_usage']->getCompletionTokens(),
            (string) $result->getMetadata()['finish_reason'],
        ]);
    }

    public function testDocumentsAreStoredRetrievedAndReranked(): void
    {
        $store = Factory::createStore("{$this->dir}/index", $this->entries['search']['repository']);
        $store->setup();
        $vectorizer = new Vectorizer($this->platform, 'search', includeText: true);
        $document = static fn($id, $text) => new TextDocument($id, $text, new Metadata(['n' => $id]));
        $store->add($vectorizer->vectorize(array_map($document, ['a', 'b', 'c'], Models::TEXTS)));
        foreach ([$vectorizer, null] as $maybe) {
            $found = [...(new Retriever($store, $maybe))->retrieve(Models::TEXTS[1], ['limit' => 2, 'topK' => 1])];
            self::assertSame([2, 'b', ['n' => 'b', '_text' => Models::TEXTS[1]]], [
                count($found),
                $found[0]->getId(),
                $found[0]->getMetadata()->getArrayCopy(),
            ]);
            self::assertEqualsWithDelta(1.0, $found[0]->getScore(), 1e-5);
        }
        $texts = array_map(static fn($one) => $one->getMetadata()->getText(), $found);
        self::assertSame(
            array_values(Pretrained\Reranker::load($this->entries['ranker']['repository'])->rank('cat', $texts)),
            array_map(
                static fn($one) => $one->getScore(),
                (new Reranker($this->platform, 'ranker'))->rerank('cat', $found),
            ),
        );
        $count = static fn() => count([...(new Retriever($store))->retrieve('cat')]);
        $store->remove('b');
        self::assertSame(2, $count());
        $store->clear();
        self::assertSame(0, $count());
        $store->drop();
        self::assertSame([], glob("{$this->dir}/index/*"));
    }

    public function testARecordingIsTranscribed(): void
    {
        $segments = Pretrained\Transcriber::load($this->entries['speech']['repository'])->segments(
            Models::RECORDING,
            'de',
        );
        foreach ([
            Audio::fromFile(Models::RECORDING),
            new Audio(file_get_contents(Models::RECORDING), 'audio/mpeg'),
        ] as $audio) {
            $result = $this->platform->invoke('speech', $audio, ['language' => 'de']);
            self::assertStringStartsWith($segments[0]['text'], $result->asText());
            self::assertSame($segments, $result->getMetadata()['segments']);
        }
    }

    public function testWhatCannotBeHonouredIsRefusedByName(): void
    {
        $invoke = fn(mixed ...$arguments) => fn() => $this->platform->invoke(...$arguments)->getResult();
        $mistakes = [
            "has 'logprobs'" => $invoke('noise', self::ask(), ['logprobs' => true]),
            "a part of type 'image_url'" => $invoke('noise', self::ask(new ImageUrl('cat.png'))),
            "has 'stream'" => $invoke('search', 'a', ['stream' => true]),
            'or a list of strings' => $invoke('search', new Text('a')),
            'must be an Audio' => $invoke('speech', Models::RECORDING),
            'missing keys [texts]' => $invoke('ranker', ['query' => 'a']),
            "the model 'a' has 'path'" => static fn() => Factory::createPlatform(['a' => ['path' => 'b']]),
            "the model 'a': class must be" => static fn() => Factory::createPlatform(['a' => [
                'class' => 'b',
                'repository' => 'c',
            ]]),
        ];
        foreach ($mistakes as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
        self::assertThrows(ModelNotFoundException::class, 'gpt-5', $invoke('gpt-5', 'Hi'));
    }
}
