<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use Illuminate\Http\UploadedFile;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Facades\Talario;
use Talario\Laravel\Jobs\PredictRows;
use Talario\Pretrained;
use Talario\Search\Index;

/** Named models reach each task of the published models. */
final class TasksTest extends LaravelCase
{
    private const FIXTURES = __DIR__ . '/../fixtures/';
    private const TEXT = 'The cat sat on the mat.';

    private const MODELS = [
        'reranker' => [Pretrained\Reranker::class, 'published/reranker'],
        'topics' => [Pretrained\ZeroShotClassifier::class, 'text-models/bart-inference'],
        'entities' => [Pretrained\TokenClassifier::class, 'text-models/bert-entities'],
        'reader' => [Pretrained\QuestionAnswerer::class, 'text-models/bert-answers'],
        'writer' => [Pretrained\TextGenerator::class, 'text-models/flan-t5'],
        'photos' => [Pretrained\ImageClassifier::class, 'media/vit'],
        'clip' => [Pretrained\ImageEmbedder::class, 'media/clip'],
        'speech' => [Pretrained\Transcriber::class, 'media/whisper'],
    ];

    protected function setUp(): void
    {
        parent::setUp();
        foreach (self::MODELS as $name => [$class, $folder]) {
            config(["talario.models.{$name}" => ['class' => $class, 'repository' => self::FIXTURES . $folder]]);
        }
        config(['talario.models.help' => ['path' => 'storage/help']]);
    }

    public function testTheFacadeGivesWhatEachModelGives(): void
    {
        $index = new Index(Talario::model('search'));
        $index
            ->putMany(collect([7 => 'cat', 9 => 'dog']), collect([9 => ['lang' => 'de']]))
            ->save("{$this->dir}/storage/help");
        $image = new UploadedFile(self::FIXTURES . 'published/images/plain.png', 'plain.png', test: true);
        $audio = new UploadedFile(self::FIXTURES . 'media/recordings/speech.mp3', 'speech.mp3', test: true);
        $calls = [
            ['rank', 'reranker', ['cat', collect(['a' => 'dog', 'b' => 'cat']), 'topK' => 1]],
            ['search', 'help', ['cat', 'where' => ['lang' => 'de']]],
            ['predict', 'topics', [['a' => self::TEXT], ['cat', 'dog']]],
            ['predictProba', 'topics', [[self::TEXT], 'labels' => ['cat', 'dog'], 'multiLabel' => true]],
            ['predict', 'entities', [collect(['a' => self::TEXT])]],
            ['answer', 'reader', ['Who?', self::TEXT]],
            ['generate', 'writer', [self::TEXT, 'maxNewTokens' => 4]],
            ['predictProba', 'photos', [['a' => $image], 'topK' => 2]],
            ['predictProba', 'clip', [[$image], ['cat', 'dog']]],
            ['embed', 'clip', [$image]],
            ['embed', 'clip', [[$image, $image->get()]]],
            ['embedText', 'clip', [['cat']]],
            ['transcribe', 'speech', [$audio, 'language' => 'de']],
            ['segments', 'speech', [$audio]],
        ];
        $plain = static fn($result) => is_object($result) ? $result->toArray() : $result;
        foreach ($calls as [$method, $name, $arguments]) {
            $expected = $plain(Talario::model($name)->$method(...$arguments));
            self::assertNotEmpty($expected, "{$method} {$name}");
            self::assertSame($expected, $plain(Talario::$method($name, ...$arguments)), "{$method} {$name}");
        }
        self::assertThrows(
            ArgumentException::class,
            'has no transcribe()',
            static fn() => Talario::transcribe('clip', $audio),
        );
    }

    public function testAJobStoresEntitiesAsJson(): void
    {
        self::addCustomers(2);
        Customer::query()->update(['note' => self::TEXT]);
        config(['queue.default' => 'sync']);
        array_map(dispatch(...), PredictRows::chunks('entities', Customer::select('note'), into: 'plan'));
        self::assertEquals(Talario::predict('entities', [self::TEXT])[0], json_decode(Customer::find(2)->plan, true));
    }

    public function testEachTaskIsFaked(): void
    {
        $entities = [['label' => 'PER', 'text' => 'Zoë', 'start' => 0, 'end' => 4, 'score' => 1.0]];
        $answers = [
            'entities' => $entities,
            'speech' => 'Hello.',
            'help' => [],
            'writer' => strrev(...),
            'clip' => [1, 0],
        ];
        Talario::fake($answers);
        self::assertSame([$entities], Talario::predict('entities', ['Zoë']));
        self::assertSame(['Hello.', []], [Talario::transcribe('speech', 'a.wav'), Talario::search('help', 'cat')]);
        self::assertSame('cba', Talario::generate('writer', 'abc', maxNewTokens: 3));
        self::assertSame([1.0, 0.0], Talario::embedText('clip', 'cat')->toArray());
        Talario::assertUsed('speech', static fn($inputs) => $inputs === ['a.wav']);
        self::assertThrows(
            ArgumentException::class,
            'segments: the fake',
            static fn() => Talario::segments('speech', 'a.wav'),
        );
    }
}
