<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use PHPUnit\Framework\AssertionFailedError;
use Talario\Dataset;
use Talario\Estimators\LinearRegression;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Facades\Talario;
use Talario\Tensor;

final class FakeTest extends LaravelCase
{
    public function testARouteGetsTheCannedAnswerWithNoModelOnDisk(): void
    {
        self::addCustomers(2);
        Talario::fake(['churn' => static fn(array $row) => $row['plan'] === 'team']);
        Talario::assertNothingUsed();
        self::assertSame([[false], [true]], [$this->get('/churn?plan=free'), $this->get('/customers/2/churn')]);
        Talario::assertUsed('churn', static fn(array $rows) => $rows === [['plan' => 'free']]);
        Talario::assertUsedTimes('churn', 2);
        Talario::assertNotUsed('churn', static fn(array $rows) => $rows[0]['plan'] === 'solo');
        Talario::assertNotUsed('search');
        self::assertCount(2, Talario::dataset(Customer::select('plan')));
    }

    public function testAnAnswerTakesTheFormOfEachCall(): void
    {
        Talario::fake(['churn' => false, 'mood' => ['sad' => 0.25, 'glad' => 0.75], 'search' => Tensor::from([1, 0])]);
        self::assertSame([false, false], Talario::predict('churn', Tensor::zeros([2, 3])));
        self::assertSame([['false' => 1.0]], Talario::predictProba('churn', Dataset::fromRows([['a' => 1]])));
        self::assertSame(['glad'], Talario::predict('mood', collect(['Lovely'])));
        self::assertSame([['sad' => 0.25, 'glad' => 0.75]], Talario::predictProba('mood', ['Lovely']));
        self::assertSame([1.0, 0.0], Talario::embed('search', 'a')->toArray());
        self::assertSame([[1.0, 0.0], [1.0, 0.0]], Talario::embed('search', ['a', 'b'])->toArray());
    }

    public function testAnObjectStandsInForAModel(): void
    {
        $line = (new LinearRegression())->fit(Dataset::fromRows([['x' => 0, 'y' => 1.0], ['x' => 1, 'y' => 3.0]], 'y'));
        Talario::fake(['spend' => $line]);
        self::assertSame($line, Talario::model('spend'));
        self::assertEqualsWithDelta([5.0], Talario::predict('spend', [['x' => 2]]), 1e-9);
        Talario::assertUsedTimes('spend', 2);
    }

    public function testEachAssertionCanFail(): void
    {
        $fake = Talario::fake(['churn' => true]);
        Talario::predict('churn', [['plan' => 'free']]);
        $cases = [
            '[search] was not used.' => static fn() => $fake->assertUsed('search'),
            'with the expected inputs' => static fn() => $fake->assertUsed('churn', static fn($rows) => $rows === []),
            'was used 1 times, not 2' => static fn() => $fake->assertUsedTimes('churn', 2),
            '[churn] was used.' => static fn() => $fake->assertNotUsed('churn'),
            'were used: [churn]' => $fake->assertNothingUsed(...),
        ];
        foreach ($cases as $message => $assertion) {
            self::assertThrows(AssertionFailedError::class, $message, $assertion);
        }
    }

    public function testWhatTheFakeCannotAnswerIsAnError(): void
    {
        Talario::fake(['churn' => true, 'spend' => static fn() => null]);
        $cases = [
            "no answer for the model 'search'" => static fn() => Talario::embed('search', 'a'),
            "no model 'chrun'" => static fn() => Talario::assertNotUsed('chrun'),
            "an object to stand in for 'churn'" => static fn() => Talario::model('churn'),
            'must be a list of numbers' => static fn() => Talario::embed('churn', 'a'),
            'or an array of numbers, not null' => static fn() => Talario::predict('spend', [[]]),
        ];
        foreach ($cases as $message => $call) {
            self::assertThrows(ArgumentException::class, $message, $call);
        }
    }
}
